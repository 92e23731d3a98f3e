package agents_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

// TestPromise1WhatIsOfferedIsWhatIsGranted draws roles and locks, and works out the table tools on its own.
func TestPromise1WhatIsOfferedIsWhatIsGranted(t *testing.T) {
	b := openBooks(t)
	agent, tables := b.keeper.On(b.Node()), []string{"vendors", "memos", "samples"}
	others := slices.DeleteFunc(toolNames(agent), func(name string) bool { return strings.Contains(name, "_") })
	for seed := range uint64(20) {
		var granted map[string]bool
		b.change(func(app *catalog.App) { granted = drawPolicy(rand.New(rand.NewPCG(seed, 1)), app, tables) })

		rest := agent.Do("GET", "/agent/tools", "").Want(200)
		listed := each(rest, "tools", "name")
		webtest.Same(t, slices.IsSorted(listed), true)
		webtest.Same(t, rpc(agent, "/mcp", "tools/list", "{}").At("result.tools").Sorted(), rest.At("tools").Sorted())

		for _, table := range tables {
			for _, op := range catalog.Ops() {
				name := table + "_" + string(op)
				if slices.Contains(listed, name) != granted[name] {
					t.Fatalf("seed %d: %s is granted: %t, and the list is %v", seed, name, granted[name], listed)
				}
				if !granted[name] {
					wantUnknown(t, agent, name)
					continue
				}
				if answer := agent.Call(name, soundArguments(b, table, op)); answer.Status != 200 && answer.Status != 202 {
					t.Fatalf("seed %d: %s is listed, and answers %s", seed, name, answer.Body)
				}
				rpcCall(agent, name, soundArguments(b, table, op)).Want(200, "action_uid")
			}
		}
		for _, name := range others {
			if slices.Contains(listed, name) {
				agent.Call(name, `{"unknown":1}`).Want(422, "no such argument")
			} else {
				wantUnknown(t, agent, name)
			}
		}
	}
}

// drawPolicy gives keeper some of three random roles, locks some operations, and returns the tools that should follow.
func drawPolicy(random *rand.Rand, app *catalog.App, tables []string) map[string]bool {
	granted, keeper := map[string]bool{}, app.Agent("keeper")
	keeper.Roles, keeper.AutoApprove = nil, random.IntN(2) == 0
	for _, name := range []string{"all", "writer", "decider"} {
		role, held := app.Role(name), random.IntN(3) > 0
		if role.Grants = nil; held {
			keeper.Roles = append(keeper.Roles, name)
		}
		for _, table := range tables {
			wildcard := random.IntN(8) == 0
			if wildcard {
				role.Grants = append(role.Grants, table+":*")
			}
			for _, op := range catalog.Ops() {
				named := random.IntN(4) == 0
				if named {
					role.Grants = append(role.Grants, table+":"+string(op))
				}
				if held && (named || wildcard) {
					granted[table+"_"+string(op)] = true
				}
			}
		}
	}
	for _, table := range tables {
		app.Table(table).Locks = slices.DeleteFunc(catalog.Ops(), func(catalog.Op) bool { return random.IntN(5) > 0 })
		for _, op := range app.Table(table).Locks {
			delete(granted, table+"_"+string(op))
		}
	}
	return granted
}

// soundArguments returns arguments that only policy could refuse, on a row made for them.
func soundArguments(b books, table string, op catalog.Op) string {
	column := map[string]string{"vendors": "name", "memos": "author", "samples": "order"}[table]
	uid := b.Value("SELECT gen_random_uuid()")
	b.Exec(fmt.Sprintf("INSERT INTO app_books.%s (uid, created_at, updated_at, %q) VALUES ($1, now(), now(), $2)", table, column), uid, "old "+uid)
	row, values := fmt.Sprintf(`"uid":%q`, uid), fmt.Sprintf(`"values":{%q:%q}`, column, uid)
	return "{" + map[catalog.Op]string{catalog.Get: row, catalog.Create: values, catalog.Update: row + "," + values, catalog.Delete: row}[op] + "}"
}

func wantUnknown(t *testing.T, agent *webtest.Client, name string) {
	t.Helper()
	want := fmt.Sprintf("There is no tool %q.", name)
	webtest.Same(t, agent.Call(name, "{}").Want(404).Text("error.message"), want)
	webtest.Same(t, agent.Do("GET", "/agent/tools/"+name, "").Want(404).Text("error.message"), want)
	refusal := rpcCall(agent, name, "{}")
	webtest.Same(t, refusal.Text("error.code")+" "+refusal.Text("error.message"), "-32602 "+want)
}
