package bounds

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/web/webtest"
)

// typed is an app with one column of some type, and an agent that has more of its own.
func typed(kind, more string) string {
	return fmt.Sprintf(`{app: a, timezone: Europe/Berlin, tables: {things: {columns: {name: text, c: %s}}},
		roles: {r: {grants: ["things:*"]}}, agents: {g: {roles: [r], auto_approve: true, %s}}}`, kind, more)
}

func thing(agent *webtest.Client, name, value string) string {
	return agent.Call("things_create", `{"values": {"name": %q, "c": %s}}`, name, value).Want(200).Text("result.row.uid")
}

func TestALosslessRetypeKeepsUndo(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.Apply("app: a")
	admin := site.Admin("a")
	for _, c := range []struct{ from, old, new, to, want string }{
		{"integer", "7", "8", "decimal", "7"},
		{"integer", "7", "8", "decimal text", "7"},
		{"{type: enum, values: [open, paid]}", `"open"`, `"paid"`, "text", "open"},
		{"timestamp", `"2026-03-01T09:30:00Z"`, "null", "text", "2026-03-01T09:30:00Z"},
		{"date", `"2026-03-01"`, `"2026-07-01"`, "timestamp", "2026-02-28 23:00:00+00"},
		{"date", `"2026-03-01"`, `"2026-07-01"`, "timestamp json text", "2026-02-28T23:00:00Z"},
		{"json", `{"a": [1]}`, `"red"`, "text", `{"a": [1]}`},
		{"boolean", "true", "false", "json", "true"},
	} {
		site.Apply(typed(c.from, ""))
		agent := site.Agent("a", "g")
		changed := agent.Call("things_update", `{"uid": %q, "values": {"c": %s}}`, thing(agent, "x", c.old), c.new).Want(200).UID()
		deleted := agent.Call("things_delete", `{"uid": %q}`, thing(agent, "y", c.old)).Want(200).UID()
		for kind := range strings.FieldsSeq(c.to) {
			if plan, err := try(site, typed(kind, ""), apps.Options{}); err != nil || strings.Contains(fmt.Sprint(plan.Steps), "undo") {
				t.Fatalf("%v: %v, %v", c, plan, err)
			}
		}
		admin.Action(deleted).Want(200, `"undoable":true`)
		admin.Decide("undo", deleted, "").Want(200)
		agent.Call("revertChanges", `{"action_uid": %q}`, changed).Want(200)
		site.WantValue(c.want+"|"+c.want, "SELECT string_agg(c::text, '|') FROM app_a.things")
		site.Apply("app: a")
	}
}

func try(site *webtest.Site, file string, options apps.Options) (*apps.Plan, error) {
	parsed, err := appfile.Parse([]byte(file))
	site.Must(err)
	return site.Apps.Apply(site.T.Context(), audit.Actor{}, parsed.App, options)
}

func TestAnyOtherRetypeSaysThatItEndsUndo(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	for _, c := range []struct{ from, value, to string }{
		{"{type: enum, values: [open, paid]}", `"paid"`, "{type: enum, values: [open]}"}, {"text", `"7"`, "integer"}, {"decimal", "7", "integer"},
	} {
		site.Apply("app: a")
		site.Apply(typed(c.from, ""))
		agent := site.Agent("a", "g")
		agent.Call("things_delete", `{"uid": %q}`, thing(agent, "x", c.value)).Want(200)
		plan, err := try(site, typed(c.to, ""), apps.Options{})
		if !errors.Is(err, apps.ErrDataLoss) || !strings.Contains(plan.Steps[0].Text, "ends undo") || plan.Steps[0].Loss != "the undo of 2 earlier actions" {
			t.Errorf("%v: %v, %v", c, plan, err)
		}
	}
	site.Admin("a")
	site.SignIn("admin@example.com").Get("/apps/a/tables/things/columns/c").Press("Save column", "type", "integer").
		Want(200, "Nothing has changed yet", "ends undo", "This destroys the undo of 2 earlier actions")
}

func TestALaterChangeCountsEvenIfItEndsInTheSameValue(t *testing.T) {
	t.Parallel()
	d, since := open(t, ""), time.Now()
	other := d.Agent("depot", "careful")
	set := func(n int, text string) string {
		uid := other.Call("bills_update", `{"uid": %q, "values": {"notes": %q}}`, bill(n), text).Want(202).UID()
		d.admin.Decide("approve", uid, "").Want(200)
		return uid
	}
	paid := d.free.Call("bills_update", `{"uids": %s, "values": {"notes": "paid", "amount": 1}}`, bills(1, 2)).Want(200).UID()
	set(1, "open")
	set(1, "paid")
	d.admin.Decide("undo", paid, "").Want(409, "B-1 has since been changed in notes")
	d.free.Call("revertChanges", `{"action_uid": %q}`, paid).Want(409, "B-1 has since been changed in notes")
	d.admin.Decide("undo", set(2, "open"), "").Want(200) // which is no change that stands
	d.note(3, "first")
	d.note(3, "second")
	d.note(3, "first")

	report := d.previewThenRewind(since).Want(200, `"undone":4`, `"columns":["notes"]`)
	webtest.Same(t, len(report.At("conflicts").Items), 1)
	d.WantValue("(paid,100)(,100)(,100)", "SELECT string_agg((notes, amount)::text, '' ORDER BY uid) FROM app_depot.bills WHERE uid <= $1", bill(3))
}

func TestNoRetypeRefillsABudget(t *testing.T) {
	t.Parallel()
	const budget = "budgets: [{sum: things.c, max: 100, per: day}]"
	site := webtest.New(t)
	site.Apply(typed("integer", budget))
	agent := site.Agent("a", "g")
	thing(agent, "first", "90")
	for i, kind := range []string{"decimal", "integer", "text", "decimal"} {
		if kind == "text" {
			site.Apply(typed(kind, ""))
			thing(agent, "words", `"room 7"`)
			continue
		}
		site.Apply(typed(kind, budget))
		thing(agent, "small", "1")
		held := agent.Call("things_create", `{"values": {"c": %d}}`, 20+i).Want(202).UID()
		site.WantValue("true", "SELECT (preview::text ~ '9[123] is used')::text FROM remit.actions WHERE uid = $1", held)
	}
}
