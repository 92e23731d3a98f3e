//go:build limits

package main

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"remit/internal/node/nodetest"
	"remit/web/webtest"
)

// strain is something that must not end the server, then or after a restart.
type strain struct {
	name string
	try  func(y *yard)
}

func strains() []strain {
	const flag = `{"filter":"n > 0","values":{"n":0}}`
	numbers := padded(4*mib-200, `{"values":{"extra":[`, "0,", `0]}}`)
	return []strain{
		{"a flag set on 8,000 rows of 10 KB", func(y *yard) {
			y.fill(8000, 10_000)
			y.contains(y.call("doer", "notes_update", flag), "32 MiB")
		}},
		{"a value of 100 KB set on 3,000 rows, to be held", func(y *yard) {
			y.fill(3000, 1)
			y.contains(y.call("asker", "notes_update", `{"filter":"n > 0","values":{"body":"`+strings.Repeat("x", 100_000)+`"}}`), "32 MiB")
		}},
		{"a stored action of 160 MB, sealed, opened, rewound and undone", func(y *yard) {
			y.fill(8000, 10_000)
			action := y.store("UPDATE app_yard.notes SET n = 0", 8000)
			y.atOnce(3, func(int) string { return y.get(y.token, "/api/apps/yard/actions/"+action) }, "")
			y.equal(y.post(y.token, "/api/apps/yard/agents/doer/rewind", `{"since":"2000-01-01T00:00:00Z","dry_run":true}`), "")
			y.equal(y.post(y.token, "/api/apps/yard/agents/doer/rewind", `{"since":"2000-01-01T00:00:00Z"}`), "")
			y.equal(y.post(y.token, "/api/apps/yard/actions/"+action+"/undo", ""), "")
			y.equal(y.value("SELECT count(DISTINCT n)::text FROM app_yard.notes"), "8000")
		}},
		{"a stored action on one row of 100 MiB", func(y *yard) {
			y.fill(1, 100*mib)
			action := y.store("UPDATE app_yard.notes SET n = 0", 1)
			y.equal(y.call("doer", "notes_get", `{"uid":"`+y.value("SELECT uid::text FROM app_yard.notes")+`"}`), "")
			y.equal(y.get(y.token, "/api/apps/yard/actions/"+action), "")
		}},
		{"300 watched rows of 1 MB, updated by plain SQL", func(y *yard) {
			y.sql("INSERT INTO app_yard.pages (body) SELECT repeat('x', 1000000) FROM generate_series(1, 300)")
			started := time.Now()
			y.sql("UPDATE app_yard.pages SET body = body || 'y'")
			y.await("300", "SELECT count(*)::text FROM remit.runs WHERE status = 'completed'")
			y.took = time.Since(started)
			(&webtest.Site{Fixture: &nodetest.Fixture{T: y.T}, URL: y.server.url}).SignIn("root@example.com").Get("/apps/yard/playbooks/count").Want(http.StatusOK)
		}},
		{"40 waits on a card of 10 MB", func(y *yard) {
			y.fill(500, 10_000)
			y.equal(y.call("asker", "notes_update", flag), "")
			action := y.action
			y.atOnce(40, func(i int) string {
				if i%2 == 0 {
					return y.get(y.keys["asker"], "/agent/actions/"+action+"?wait=3")
				}
				return y.call("asker", "awaitApproval", `{"wait":3,"action_uid":"`+action+`"}`)
			}, "")
		}},
		{"20 readers of a card of 30 MB", func(y *yard) {
			y.fill(1500, 10_000)
			y.equal(y.call("asker", "notes_update", flag), "")
			action := y.action
			y.atOnce(20, func(int) string { return y.get(y.token, "/api/apps/yard/actions/"+action) }, "memory")
		}},
		{"6 requests of 4 MiB of numbers, over REST and MCP", func(y *yard) {
			y.atOnce(6, func(i int) string {
				if i%2 == 0 {
					return y.call("doer", "notes_create", numbers)
				}
				return y.post(y.keys["doer"], "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"notes_create","arguments":`+numbers+`}}`,
					"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
			}, "memory")
		}},
		{"4 MiB of numbers as a changeset, a held call, an edit and a row's page", func(y *yard) {
			y.equal(y.call("asker", "notes_create", padded(599_000, `{"values":{"extra":[`, "0,", `0]}}`)), "")
			approve := "/api/apps/yard/actions/" + y.action + "/approve"
			browser := (&webtest.Site{Fixture: &nodetest.Fixture{T: y.T}, URL: y.server.url}).SignIn("root@example.com")
			for range 3 {
				y.contains(y.call("asker", "applyChanges", `{"steps":[{"tool":"notes_create","arguments":`+numbers+`}]}`), "300,000")
				y.contains(y.call("asker", "notes_create", numbers), "300,000")
				y.contains(y.post(y.token, approve, `{"arguments":`+numbers+`}`), "300,000")
				y.equal(y.call("doer", "notes_create", numbers), "")
				browser.Get("/apps/yard/tables/notes/rows/" + y.value("SELECT max(uid::text) FROM app_yard.notes")).Want(http.StatusOK)
			}
			y.equal(y.post(y.token, approve, ""), "")
		}},
		{"100 requests of 4 MiB of text", func(y *yard) {
			text := padded(4*mib, `{"values":{"body":"`, "x", `"}}`)
			y.atOnce(100, func(int) string { return y.call("doer", "notes_create", text) }, "memory")
		}},
		{"6 effects of 30 MB, held, approved and undone", func(y *yard) {
			y.sql("INSERT INTO app_yard.notes (n, body) SELECT n % 6, repeat('<', 50000) FROM generate_series(1, 1800) n")
			y.atOnce(6, func(i int) string {
				action, refusal := y.ask(http.MethodPost, y.keys["asker"], "/agent/tools/notes_update", fmt.Sprintf(`{"filter":"n = %d","values":{"n":-1}}`, i))
				for _, verb := range []string{"approve", "undo"} {
					if refusal == "" {
						refusal = y.post(y.token, "/api/apps/yard/actions/"+action+"/"+verb, "")
					}
				}
				return refusal
			}, "memory")
		}},
		{"40 gets of rows of 20 MB", func(y *yard) {
			y.fill(40, 20_000_000)
			uids := strings.Fields(y.value("SELECT string_agg(uid::text, ' ') FROM app_yard.notes"))
			y.atOnce(40, func(i int) string { return y.call("doer", "notes_get", `{"uid":"`+uids[i]+`"}`) }, "memory")
		}},
		{"a read beside 50 endless scripts", func(y *yard) {
			var scripts sync.WaitGroup
			defer scripts.Wait()
			for i := range 50 {
				tool, arguments := "work", `{"nap":0,"mebibytes":0,"spins":1099511627776}`
				if i%2 == 0 {
					tool, arguments = "applyChanges", `{"steps":[{"tool":"work","arguments":`+arguments+`}]}`
				}
				scripts.Go(func() {
					_, _, _ = y.server.send(http.MethodPost, "/agent/tools/"+tool, y.keys[[]string{"doer", "asker"}[i/25]], arguments)
				})
			}
			var slowest time.Duration
			for range 50 {
				time.Sleep(200 * time.Millisecond)
				y.took = 0
				y.equal(y.call("reader", "notes_list", "{}"), "")
				slowest = max(slowest, y.took)
			}
			if y.took = slowest; slowest > 2*time.Second {
				y.Errorf("a read took %v", slowest)
			}
		}},
	}
}

// TestLimitsUnderLoad tries each load, lets the background work catch up, kills the server and starts it again.
func TestLimitsUnderLoad(t *testing.T) {
	for _, load := range strains() {
		t.Run(load.name, func(t *testing.T) {
			y := newYard(t)
			y.measure(func() {
				load.try(y)
				y.await("0", "SELECT count(*)::text FROM remit.unsealed")
			}, syscall.SIGKILL)
			y.server = y.serve()
			y.equal(y.call("reader", "naps_create", `{"values":{"seconds":0}}`), "")
			y.await("0", "SELECT count(*)::text FROM remit.unsealed")
			y.run("log", "verify")
			y.must(y.command("log", "export").Run())
			y.record(load.name)
		})
	}
}

// atOnce makes some requests at once. At least one must pass, and any refusal must hold the given text.
func (y *yard) atOnce(n int, request func(i int) (refusal string), allowed string) {
	started, before, refusals := time.Now(), y.took, make([]string, n)
	var requests sync.WaitGroup
	for i := range n {
		requests.Go(func() { refusals[i] = request(i) })
	}
	requests.Wait()
	y.took = before + time.Since(started)
	counts := map[string]int{}
	for _, refusal := range refusals {
		counts[refusal]++
	}
	unexpected := func(refusal string) bool {
		return refusal != "" && (allowed == "" || !strings.Contains(refusal, allowed))
	}
	if y.Log("refusals:", counts); counts[""] == 0 || slices.ContainsFunc(slices.Collect(maps.Keys(counts)), unexpected) {
		y.Fail()
	}
}

// store runs SQL as the effect of an action of doer's, which no limit stops, and returns the action's uid.
func (y *yard) store(write string, rows int) string {
	y.equal(y.call("doer", "naps_create", `{"values":{"seconds":0}}`), "")
	uid := y.action[:24] + "ffffffffffff"
	y.sql(fmt.Sprintf(`SET LOCAL remit.action = '%[1]s'; %[2]s;
		INSERT INTO remit.actions SELECT (jsonb_populate_record(a, '{"uid": "%[1]s", "tool": "notes_update", "row_count": %[3]d}')).* FROM remit.actions a WHERE uid = '%[4]s'`,
		uid, write, rows, y.action))
	return uid
}

func (y *yard) value(sql string) (text string) {
	y.must(y.db.QueryRow(y.Context(), sql).Scan(&text))
	return text
}

func (y *yard) await(want, sql string) {
	y.Helper()
	webtest.Poll(5*time.Minute, func() bool { return y.value(sql) == want || peakOf(y.server.pid) == 0 })
	y.equal(y.value(sql), want)
}
