package autopilot

import (
	"testing"

	"remit/handlers"
	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/autopilot"
)

func adminOf(slug string) *policy.Access {
	return policy.For(&catalog.App{Slug: slug}, policy.Caller{Person: &models.Person{Admin: true}})
}

func TestEditingAChangeset(t *testing.T) {
	const (
		first  = `{"tool":"t","as":"v","arguments":{"name":"Acme"}}`
		second = `{"tool":"t","arguments":{"name":"Bill","vendor":"$v"}}`
		third  = `{"tool":"t","arguments":{"name":"Other"}}`
	)
	whole, err := exactjson.Parse([]byte(`{"steps":[` + first + `,` + second + `,` + third + `]}`))
	ht.Same(t, err, nil)
	tool := &toolbox.Tool{Name: "t", Input: toolbox.Object(toolbox.String("name", ""), toolbox.UID("vendor", ""))}
	var steps []toolbox.Step
	for _, item := range whole.Get("steps").Items {
		steps = append(steps, toolbox.Step{Tool: tool, Arguments: item.Get("arguments")})
	}
	for name, test := range map[string]struct {
		form, want string
		places     []int
		refusal    string
	}{
		"no change":             {"", first + "," + second + "," + third, []int{0, 1, 2}, ""},
		"a step is dropped":     {"drop=1", first + "," + third, []int{0, 2}, ""},
		"with what needs it":    {"drop=0&drop=1", third, []int{2}, ""},
		"a value is changed":    {"drop=0&drop=1&steps.2.arguments.name=New", `{"tool":"t","arguments":{"name":"New"}}`, []int{2}, ""},
		"a reference is fixed":  {"drop=2&steps.1.arguments.vendor=other", first + "," + second, []int{0, 1}, ""},
		"a needed step dropped": {"drop=0", "", nil, "Step 2 uses $v from step 1. Drop both, or keep step 1."},
		"all are dropped":       {"drop=0&drop=1&drop=2", "", nil, "That drops every step. To run none of them, skip the call."},
	} {
		t.Run(name, func(t *testing.T) {
			e := editingOf(adminOf("books"), &toolbox.Tool{Input: toolbox.Object()}, whole, steps)
			edited, places, err := e.read(ht.Post(ht.Form(test.form)))
			ht.Same(t, places, test.places)
			if test.refusal != "" {
				ht.Same(t, fault.From(err).Message, test.refusal)
				return
			}
			ht.Same(t, edited.String(), `{"steps":[`+test.want+`]}`)
		})
	}
}

func TestAnEditCannotChooseOtherRows(t *testing.T) {
	tool := &toolbox.Tool{Table: &catalog.Table{}, Input: toolbox.Object()}
	for arguments, want := range map[string][]string{
		`{"uid":"x","values":{}}`:    {"uid", "uids", "table", "match", "filter", "compute", "rows"},
		`{"uids":["x"],"values":{}}`: {"uid", "uids", "table", "match", "filter", "compute", "rows"},
		`{"filter":"a","values":{}}`: {"uid", "uids", "table", "match", "compute", "rows"},
		`{"rows":[{}]}`:              {"uid", "uids", "table", "match", "filter", "values", "compute"},
	} {
		value, _ := exactjson.Parse([]byte(arguments))
		ht.Same(t, inputsOf(adminOf("books"), tool, value).Fixed, want)
	}
}

func TestARefusalNamesTheStepAsTheFormNumbersIt(t *testing.T) {
	places := []int{1, 2, 4} // the first and the fourth were dropped
	for field, want := range map[string]string{
		"steps.0.arguments.name": "steps.1.arguments.name: bad",
		"steps.1.arguments.name": "steps.2.arguments.name: bad",
		"steps.2.arguments.name": "steps.4.arguments.name: bad",
		"steps.0":                "Step 2: bad",
		"steps.2":                "Step 5: bad",
		"note":                   "note: bad",
	} {
		ht.Same(t, inForm(fault.Field(field, "bad"), places).Error(), want)
	}
}

func TestWhatCanBeDecidedInBulk(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*actionlog.Card)
		want   bool
	}{
		"a plain write":  {func(*actionlog.Card) {}, true},
		"high risk":      {func(c *actionlog.Card) { c.Action.Risk = models.High }, false},
		"partly hidden":  {func(c *actionlog.Card) { c.PartHidden = true }, false},
		"someone else's": {func(c *actionlog.Card) { c.MayDecide = false }, false},
		"a question":     {func(c *actionlog.Card) { c.Action.Kind = models.KindQuestion }, false},
		"decided":        {func(c *actionlog.Card) { c.Action.Status = models.Skipped }, false},
	} {
		card := &actionlog.Card{MayDecide: true, Action: models.Action{Kind: models.KindWrite, Status: models.Pending, Risk: models.Moderate}}
		if test.change(card); inBulk(views.Card{Card: card}) != test.want {
			t.Errorf("%s: want %v", name, test.want)
		}
	}
}

func TestAFilterNeverWidensThePersonsApps(t *testing.T) {
	for query, want := range map[string][]string{"": {"books", "desk"}, "app=desk": {"desk"}, "app=foreign": nil} {
		c, who := ht.Get("/?"+query), &handlers.Identity{Viewers: []*policy.Access{adminOf("books"), adminOf("desk")}}
		handlers.Identify(c, who)
		var got []string
		for _, viewer := range waitingQuery(c).Viewers {
			got = append(got, viewer.App.Slug)
		}
		ht.Same(t, got, want)
		ht.Same(t, who.Viewers[0].App.Slug, "books") // the frame still lists them all
	}
}
