package appedit

import (
	"testing"

	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

func TestKeepUntouched(t *testing.T) {
	text := func(fallback catalog.Cell) *catalog.Column {
		return &catalog.Column{Type: catalog.TypeText, Default: fallback}
	}
	enum := func(values ...string) *catalog.Column { return &catalog.Column{Type: catalog.TypeEnum, Values: values} }
	number := &catalog.Column{Type: catalog.TypeInteger}
	for name, test := range map[string]struct{ stored, typed, want *catalog.Column }{
		"an empty default":      {text(new("")), text(nil), text(new(""))},
		"a default with spaces": {text(new("Re: ")), text(new("Re:")), text(new("Re: "))},
		"a changed default":     {text(new("Re: ")), text(new("Fwd:")), text(new("Fwd:"))},
		"a removed default":     {text(new("Re: ")), text(nil), text(nil)},
		"another type":          {text(new("")), number, &catalog.Column{Type: catalog.TypeInteger}},
		"a value with a comma":  {enum("no", "yes, later"), enum("no", "yes", "later"), enum("no", "yes, later")},
		"changed values":        {enum("no", "yes"), enum("yes", "no"), enum("yes", "no")},
		"a new column":          {nil, enum("a"), enum("a")},
	} {
		t.Run(name, func(t *testing.T) {
			KeepUntouched(test.typed, test.stored, ",")
			ht.Same(t, test.typed, test.want)
		})
	}
}

func TestAnEditFindsWhatTheAddressNames(t *testing.T) {
	for name, want := range map[string]fault.Code{"second": "", "gone": fault.NotFound} {
		app := &catalog.App{Agents: []*catalog.Agent{{Name: "first"}, {Name: "second"}}}
		pause := On(ht.Post(nil, "agent", name), "agent", (*catalog.App).Agent, func(_ *catalog.App, agent *catalog.Agent) { agent.Paused = true })
		ht.Same(t, ht.Code(pause(app)), want)
		ht.Same(t, []bool{app.Agents[0].Paused, app.Agents[1].Paused}, []bool{false, want == ""})
	}
}

func TestAPlanInWords(t *testing.T) {
	plan := &apps.Plan{Steps: []tables.Step{{Text: "rename a"}, {Text: "drop b", Loss: "3 values"}}, Warnings: []string{"a script names a"}}
	// A message is cut to fit its cookie, so a warning must not come last.
	ht.Same(t, Outcome(plan), "Saved: rename a; but a script names a; drop b.")
	ht.Same(t, Outcome(&apps.Plan{}), "Nothing was changed.")

	shown := Change{}.Confirmation(ht.Post(nil), plan, "digest")
	ht.Same(t, [][]string{shown.Steps, shown.Losses, shown.Warnings}, [][]string{{"rename a", "drop b"}, {"3 values"}, plan.Warnings})
}
