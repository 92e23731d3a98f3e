package actionlog

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// office is an app, and the access of each who has to do with it.
type office struct {
	app *catalog.App
	who map[string]*policy.Access
}

func newOffice() office {
	robot := &catalog.Agent{UID: uuid.New(), Name: "robot", Roles: []string{"clerk", "approver"}}
	app := &catalog.App{
		UID: uuid.New(), Slug: "books", Agents: []*catalog.Agent{robot},
		Tables: []*catalog.Table{{ID: 1, Name: "invoices"}, {ID: 2, Name: "order_lines"}},
		Roles: []*catalog.Role{
			{Name: "approver", Grants: []string{policy.DecideApprovals}},
			{Name: "clerk", Grants: []string{"invoices:read"}},
		},
		Members: []*catalog.Member{
			{Email: "approver", Roles: []string{"approver"}}, {Email: "disabled", Roles: []string{"approver"}},
			{Email: "clerk", Roles: []string{"clerk"}},
		},
	}
	o := office{app, map[string]*policy.Access{"robot": policy.For(app, policy.Caller{Agent: robot})}}
	for _, name := range []string{"admin", "approver", "clerk", "disabled", "stranger"} {
		person := &models.Person{UID: uuid.New(), Email: name, Admin: name == "admin", Disabled: name == "disabled"}
		o.who[name] = policy.For(app, policy.Caller{Person: person})
	}
	o.who["robot+clerk"] = policy.For(app, policy.Caller{Agent: robot, Person: o.who["clerk"].Person})
	return o
}

func (o office) uid(person string) *uuid.UUID { return &o.who[person].Person.UID }

// passing names those for whom a rule holds.
func (o office) passing(rule func(*models.Action, *policy.Access) bool, action *models.Action) string {
	names := slices.Sorted(maps.Keys(o.who))
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return !rule(action, o.who[name]) }), " ")
}

func TestWhoMayDoWhat(t *testing.T) {
	o := newOffice()
	app, robot, later := &o.app.UID, &o.app.Agents[0].UID, new(time.Now().Add(time.Hour))
	for _, c := range []struct {
		name                      string
		action                    models.Action
		see, decide, undo, recall string
	}{
		{"an agent's call", models.Action{AppUID: app, AgentUID: robot},
			"admin approver", "admin approver", "admin robot", ""},
		{"one for a person", models.Action{AppUID: app, AgentUID: robot, PersonUID: o.uid("clerk")},
			"admin approver clerk robot+clerk", "admin approver", "admin robot+clerk", ""},
		{"one with an owner", models.Action{AppUID: app, AgentUID: robot, OwnerUID: o.uid("clerk")},
			"admin clerk", "admin clerk", "admin clerk robot", ""},
		{"one whose owner has left", models.Action{AppUID: app, AgentUID: robot, OwnerUID: o.uid("stranger")},
			"admin", "admin", "admin robot", ""},
		{"one that was approved", models.Action{AppUID: app, AgentUID: robot, DecidedByUID: o.uid("approver")},
			"admin approver", "admin approver", "admin approver robot", ""},
		{"one whose approver is disabled", models.Action{AppUID: app, AgentUID: robot, DecidedByUID: o.uid("disabled")},
			"admin approver", "admin approver", "admin robot", ""},
		{"a person's own edit", models.Action{AppUID: app, PersonUID: o.uid("clerk")},
			"admin clerk robot+clerk", "admin", "admin clerk", ""},
		{"a delayed message", models.Action{AppUID: app, AgentUID: robot, SendAt: later},
			"admin approver", "admin approver", "admin robot", "admin approver robot"},
		{"another app's", models.Action{AppUID: new(uuid.New()), AgentUID: robot, OwnerUID: o.uid("clerk"), DecidedByUID: o.uid("admin"), SendAt: later},
			"", "", "", ""},
		{"the organization's", models.Action{PersonUID: o.uid("admin")}, "", "", "", ""},
	} {
		got := [...]string{o.passing(MaySee, &c.action), o.passing(MayDecide, &c.action), o.passing(MayUndo, &c.action), o.passing(MayRecall, &c.action)}
		if want := [...]string{c.see, c.decide, c.undo, c.recall}; got != want {
			t.Errorf("%s: those who see, decide, undo and recall are\n%q, want\n%q", c.name, got, want)
		}
	}
}

// Lists ask in SQL what MaySee and MayDecide answer in Go.
func TestListsAgreeWithTheRules(t *testing.T) {
	s, o := newSite(t), newOffice()
	var actions []*models.Action
	people := []*uuid.UUID{nil, o.uid("clerk"), o.uid("disabled")}
	for i := range 2 * 2 * 3 * 3 * 3 {
		action := models.Action{
			Status: models.Pending, ExpiresAt: new(time.Now().Add(time.Hour)),
			AppUID: []*uuid.UUID{&o.app.UID, new(uuid.New())}[i%2], AgentUID: []*uuid.UUID{&o.app.Agents[0].UID, nil}[i/2%2],
			PersonUID: people[i/4%3], OwnerUID: people[i/12%3], DecidedByUID: people[i/36],
		}
		action.UID = s.add(action)
		actions = append(actions, &action)
	}
	for _, name := range []string{"admin", "approver", "clerk", "disabled", "stranger", "robot"} {
		for toDecide, rule := range map[bool]func(*models.Action, *policy.Access) bool{false: MaySee, true: MayDecide} {
			listed, _, err := s.List(t.Context(), Query{Viewers: []*policy.Access{o.who[name]}, ToDecide: toDecide, Limit: len(actions)})
			s.must(err)
			for _, action := range actions {
				if got := slices.ContainsFunc(listed, func(a *models.Action) bool { return a.UID == action.UID }); got != rule(action, o.who[name]) {
					t.Fatalf("for %s, with ToDecide %t, listed is %t: %+v", name, toDecide, got, action)
				}
			}
		}
	}
}

func TestEnvelope(t *testing.T) {
	o := newOffice()
	log := New(nil, nil, &url.URL{Scheme: "https", Host: "remit.example"})
	const result = `{"count":1,"rows":[{"uid":"a","total":5}]}`
	const outlined = `{"count":1,"rows":[{"uid":"a"}]}`
	for _, c := range []struct {
		name            string
		action          models.Action
		reader          string
		message, result string
	}{
		{"held", models.Action{Status: models.Pending}, "robot", "a person must approve", ""},
		{"asked", models.Action{Status: models.Pending, Kind: models.KindQuestion}, "robot", "Not answered yet", ""},
		{"leaving", models.Action{Status: models.Running, Kind: models.KindMessage}, "robot", "wait for it with awaitApproval", ""},
		{"delayed", models.Action{Status: models.Running, SendAt: new(time.Now().Add(time.Hour))}, "robot", "unless it is recalled", ""},
		{"a slow read", models.Action{Status: models.Running, Kind: models.KindSlowRead}, "robot", "repeat the same call", ""},
		{"skipped", models.Action{Status: models.Skipped}, "robot", "decided against", ""},
		{"expired", models.Action{Status: models.Expired}, "robot", "nobody decided", ""},
		{"cancelled", models.Action{Status: models.Cancelled}, "robot", "cancelled", ""},
		{"undone", models.Action{Status: models.Undone}, "robot", "since been undone", ""},
		{"executed", models.Action{Status: models.Executed}, "robot", "", result},
		{"failed with a result", models.Action{Status: models.Failed}, "robot", "", result},
		{"read by an admin", models.Action{Status: models.Executed}, "admin", "", result},
		{"read by one who sees less", models.Action{Status: models.Executed}, "approver", "only uids and counts", outlined},
		{"read after the caller's sight has changed", models.Action{Status: models.Executed, Sight: "earlier"}, "robot", "only uids and counts", outlined},
		{"a letter, which holds no row", models.Action{Status: models.Executed, Kind: models.KindMessage}, "approver", "", result},
	} {
		action := c.action
		action.AppUID, action.AgentUID, action.Result = &o.app.UID, &o.app.Agents[0].UID, result
		if action.Sight == "" {
			action.Sight = o.who["robot"].Sight()
		}
		e := log.Envelope(&action, o.who[c.reader])
		if e.OK != (action.Status == models.Executed) || (e.URL != "") != (action.Status == models.Pending) || string(e.Result) != c.result ||
			!strings.Contains(e.Message, c.message) || (c.message == "") != (e.Message == "") {
			t.Errorf("%s: %s", c.name, e.JSON())
		}
	}
}

func TestAConflictsWordsAreOnlyForThoseWhoSeeItsRows(t *testing.T) {
	o := newOffice()
	const words = "3 payments refer to it."
	action := &models.Action{AppUID: &o.app.UID, AgentUID: &o.app.Agents[0].UID, RowCount: 1, Error: Failure(fault.New(fault.Conflict, words))}
	for reader, want := range map[string]string{"robot": words, "admin": words, "approver": Clash, "clerk": Clash} {
		if got := failureFor(action, o.who[reader]).Message; got != want {
			t.Errorf("%s is told %q", reader, got)
		}
	}
}

func TestDifferences(t *testing.T) {
	between := func(before, after string) []string {
		a, errA := exactjson.Parse([]byte(before))
		b, errB := exactjson.Parse([]byte(after))
		if errA != nil || errB != nil {
			t.Fatal(errA, errB)
		}
		return Differences(a, b)
	}
	for _, c := range [][3]string{
		{`{"a":1,"b":{"c":2}}`, `{"b":{"c":2},"a":1}`, ``},
		{`{"values":{"amount":20,"tax":1}}`, `{"values":{"amount":20000,"tax":2}}`, `values.amount: 20 → 20000; values.tax: 1 → 2`},
		{`{"a":1}`, `{"b":null}`, `b: not set → null; a: 1 → not set`},
		{`{"a":1}`, `{"a":"1"}`, `a: 1 → "1"`},
		{`{"a":9007199254740992}`, `{"a":9007199254740993}`, `a: 9007199254740992 → 9007199254740993`},
		{`{"rows":[{"n":1},{"n":2}]}`, `{"rows":[{"n":1},{"n":3}]}`, `rows.1.n: 2 → 3`},
		{`{"to":["a"]}`, `{"to":["a","b"]}`, `to: ["a"] → ["a","b"]`},
	} {
		if got := strings.Join(between(c[0], c[1]), "; "); got != c[2] {
			t.Errorf("%s to %s gave %q, want %q", c[0], c[1], got, c[2])
		}
	}
	list := func(item string) string { return fmt.Sprintf("[%s%s]", strings.Repeat(item+",", maxEditLines+2), item) }
	if lines := between(list("0"), list("1")); len(lines) != maxEditLines+1 || lines[maxEditLines] != "and 3 more" {
		t.Errorf("a long list gave %q", lines)
	}
}

func TestSummarize(t *testing.T) {
	app, row := newOffice().app, catalog.Row{}
	create, update, remove := delta.Change{Table: 1, After: row}, delta.Change{Table: 1, Before: row, After: row}, delta.Change{Table: 1, Before: row}
	removeLine := delta.Change{Table: 2, Before: row}
	for want, effect := range map[string]delta.Effect{
		"":                                   nil,
		"create 1 invoice":                   {create},
		"delete 2 invoices and 1 order line": {remove, removeLine, remove},
		"create 1 invoice, update 2 invoices and delete 1 order line": {create, update, update, removeLine},
	} {
		if got := Summarize(app, effect); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
