package policy_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestJudgeByMarks(t *testing.T) {
	untrusted := models.Marks{models.Untrusted.From(models.FromPrompt): uuid.Nil}
	confidential := models.Marks{models.Confidential.From(models.ColumnOrigin(11)): uuid.Nil}
	both := untrusted.With(confidential)
	plain, bold := []*catalog.Graduation{{Tier: catalog.Auto}}, []*catalog.Graduation{{Tier: catalog.Auto}, {Tier: catalog.Auto, AfterUntrusted: true}}
	access := policy.For(&catalog.App{}, policy.Caller{Agent: &catalog.Agent{AutoApprove: true}})
	for name, c := range map[string]struct {
		call policy.Case
		why  string
	}{
		"confidential alone":            {policy.Case{Risk: models.High, Marks: confidential}, ""},
		"untrusted, moderate":           {policy.Case{Risk: models.Moderate, Rows: 25, Marks: untrusted}, ""},
		"untrusted, high":               {policy.Case{Risk: models.High, Marks: untrusted}, "high-risk calls wait"},
		"untrusted, in bulk":            {policy.Case{Risk: models.Low, Rows: 26, Marks: untrusted, Covering: bold}, "high-risk calls wait"},
		"untrusted, graduated":          {policy.Case{Risk: models.High, Marks: untrusted, Covering: plain}, "high-risk calls wait"},
		"untrusted, graduated for that": {policy.Case{Risk: models.High, Marks: untrusted, Covering: bold}, ""},
		"untrusted, no row":             {policy.Case{Risk: models.High, Marks: untrusted, Idle: true}, ""},
		"both, low":                     {policy.Case{Risk: models.Low, Marks: both}, "all that it writes or sends waits"},
		"both, graduated":               {policy.Case{Risk: models.High, Marks: both, Covering: bold}, "all that it writes or sends waits"},
		"both, and a rule":              {policy.Case{Risk: models.Low, Marks: both, Rules: []string{"big"}}, "The rule big holds it. The agent has read both"},
		"both, changing nothing":        {policy.Case{Risk: models.Low, Marks: both, Inert: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			verdict := access.Judge(c.call)
			expect.Same(t, verdict.Runs, c.why == "")
			expect.Same(t, verdict.Marks.Has(models.Untrusted), c.why != "")
			expect.Contains(t, verdict.Reason, c.why)
		})
	}
}

func TestMarksOfAStoredOutcome(t *testing.T) {
	app := &catalog.App{
		Tables: []*catalog.Table{
			{ID: 10, Name: "tickets", Columns: []*catalog.Column{{ID: 11, Name: "body"}, {ID: 12, Name: "status"}}, Sensitive: catalog.Sensitive{Untrusted: []string{"body"}}},
			{ID: 13, Name: "orders"},
		},
		Retired:  map[catalog.ID]catalog.Retired{20: {Became: 11}, 21: {}},
		Bindings: []*catalog.Binding{{Name: "web"}, {Name: "vault", Answers: catalog.Answers{Trusted: true, Confidential: true}}},
		Outbound: catalog.Outbound{TrustedHosts: []string{"Rates.example"}},
	}
	columns := func(ids ...int32) models.Action { return models.Action{Used: &models.Used{Columns: ids}} }
	answer := func(from models.Origin) models.Action {
		return models.Action{Result: "{}", Used: &models.Used{Answers: []models.Origin{from}}}
	}
	const anything = "confidential anywhere, untrusted anywhere"
	for name, c := range map[string]struct {
		action models.Action
		want   string
	}{
		"columns":                  {columns(11, 12), "untrusted column 11"},
		"a retyped column":         {columns(20), "untrusted column 11"},
		"a dropped column":         {columns(21), anything},
		"a server":                 {answer("server web"), "untrusted server web"},
		"a labelled server":        {answer("server vault"), "confidential server vault"},
		"a server that is gone":    {answer("server old"), "confidential server old, untrusted server old"},
		"a host":                   {answer("host x.example"), "untrusted host"},
		"a trusted host":           {answer("host rates.example"), ""},
		"an answer yet to come":    {models.Action{Used: answer("server web").Used}, ""},
		"an error for an answer":   {models.Action{Used: answer("server web").Used, Error: &models.Failure{}}, "untrusted server web"},
		"an unnoted write":         {models.Action{Tool: "tickets_update", Kind: models.KindWrite, Result: "{}"}, "untrusted column 11"},
		"an unnoted, plain write":  {models.Action{Tool: "orders_update", Kind: models.KindWrite, Result: "{}"}, ""},
		"an unnoted script":        {models.Action{Tool: "orders_update", Kind: models.KindScript, Result: "{}"}, anything},
		"an unnoted email's proof": {models.Action{Kind: models.KindMessage, Result: "{}"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			marks := policy.For(app, policy.Caller{Agent: &catalog.Agent{}}).MarksOfOutcome(&c.action)
			var got []string
			for _, mark := range slices.Sorted(maps.Keys(marks)) {
				got = append(got, string(mark))
			}
			expect.Same(t, strings.Join(got, ", "), c.want)
			expect.Same(t, len(policy.For(app, policy.Caller{Agent: &catalog.Agent{}, Playbook: &catalog.Playbook{}}).MarksOfOutcome(&c.action)), 0)
		})
	}
}

func TestWhatScopeMeansInARowLimit(t *testing.T) {
	text, reference := catalog.TypeText, catalog.TypeReference
	app := &catalog.App{Tables: []*catalog.Table{
		{ID: 10, Name: "scopes", Columns: []*catalog.Column{{ID: 11, Name: "name", Type: text}, {ID: 12, Name: "due", Type: catalog.TypeDate}}},
		{ID: 13, Name: "tokens", Columns: []*catalog.Column{{ID: 14, Name: "scope_uid", Type: reference, Table: "scopes"}}},
	}}
	for _, c := range []struct{ table, limit, names, value, refusal string }{
		{"scopes", "name = scope.x", "x", "anything", ""},
		{"scopes", "name LIKE '%@{{ scope.x }}'", "x", "%", ""},
		{"scopes", "uid IN (scope.x, scope.y)", "x y", "7", "not of the type"},
		{"scopes", "due > scope.x", "x", "2027-01-31", ""},
		{"scopes", "due > scope.x", "x", "soon", "not of the type"},
		{"tokens", "scope.name = 'a'", "", "a", "no row limit"},
	} {
		app.Roles = []*catalog.Role{{Name: "r", Rows: map[string]string{c.table: c.limit}}}
		access := policy.For(app, policy.Caller{Agent: &catalog.Agent{Roles: []string{"r"}}})
		expect.NoError(t, policy.CheckLimit(app, app.Table(c.table), c.limit))
		expect.Same(t, strings.Join(access.ScopeNames(), " "), c.names)
		expect.Error(t, access.CheckScope(models.Scope{"x": c.value}), c.refusal)
	}
}
