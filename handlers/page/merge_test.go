package page

import (
	"maps"
	"net/url"
	"slices"
	"testing"

	"github.com/labstack/echo/v4"

	ht "remit/handlers/handlertest"
	"remit/internal/platform/fault"
	"remit/views/ui"
)

// editing posts a form that was opened with some values.
func editing(shown, typed string) echo.Context {
	form := ht.Form(typed)
	form.Set(ui.ShownField, Shown(ht.Form(shown)))
	return ht.Post(form)
}

func TestMerge(t *testing.T) {
	for name, test := range map[string]struct {
		shown, typed, stored, want string
		clashes                    []string
	}{
		"nobody else changed it":      {"a=1", "a=2", "a=1", "a=2", nil},
		"each changed a field":        {"a=1&b=1", "a=2&b=1", "a=1&b=3", "a=2&b=3", nil},
		"both made the same change":   {"a=1", "a=2", "a=2", "a=2", nil},
		"both changed one field":      {"a=1", "a=2", "a=3", "a=2", []string{"a"}},
		"I emptied what they changed": {"a=1", "a=", "a=3", "a=", []string{"a"}},
		"they unticked a box":         {"a=1&auto=true", "a=2&auto=true", "a=1", "a=2", nil},
		"they ticked a box":           {"a=1", "a=2", "a=1&auto=true", "a=2&auto=true", nil},
		"a browser's line breaks":     {"a=x\ny", "a=x\r\ny", "a=z", "a=z", nil},
		"a new field of theirs":       {"a=1", "a=2", "a=1&rows.new=x", "a=2&rows.new=x", nil},
		"they renamed my field":       {"rows.old=", "rows.old=x", "rows.new=", "rows.old=x", []string{"rows.old"}},

		"each ticked a grant":           {"grants=a", "grants=a&grants=b", "grants=a&grants=c", "grants=a&grants=c&grants=b", nil},
		"they revoked, I granted":       {"grants=a", "grants=a&grants=b", "grants=", "grants=&grants=b", nil},
		"I revoked, they granted":       {"grants=a&grants=b", "grants=b", "grants=a&grants=b&grants=c", "grants=b&grants=c", nil},
		"each revoked one":              {"roles=a&roles=b", "roles=a", "roles=b", "", nil},
		"what I revoked has a new name": {"grants=a&grants=b", "grants=b", "grants=z&grants=b", "grants=b", []string{"grants"}},
		"ticks in another order":        {"locks=a&locks=b", "locks=b&locks=a", "locks=a", "locks=a", nil},
		"each hid a column":             {"redact.t=a", "redact.t=a&redact.t=b", "redact.t=a&redact.t=c", "redact.t=a&redact.t=c&redact.t=b", nil},

		"an endpoint's inputs change as one": {
			"input.0.name=a&input.1.name=b", "input.0.name=x&input.1.name=b", "input.0.name=a&input.1.name=y",
			"input.0.name=x&input.1.name=b", []string{"input.1.name"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := editing(test.shown, test.typed)
			var clashes []string
			if err := Merge(c, ht.Form(test.stored)); err != nil {
				ht.Same(t, ht.Code(err), fault.Conflict)
				clashes = slices.Sorted(maps.Keys(fault.From(err).Fields))
			}
			ht.Same(t, clashes, test.clashes)
			ht.Same(t, WasShown(c), ht.Form(test.stored))
			Posted(c).Del(ui.ShownField)
			ht.Same(t, Posted(c), ht.Form(test.want))
		})
	}
}

func TestAClashShowsTheirVersionAndASecondSaveReplacesIt(t *testing.T) {
	c, stored := editing("a=1", "a=mine"), ht.Form("a=theirs")
	ht.Same(t, ht.Code(Merge(c, stored)), fault.Conflict)
	form := Editor(c, "/form", stored)
	ht.Same(t, form.Theirs, map[string]string{"a": "theirs"})

	again := ht.Post(url.Values{"a": form.Values["a"], ui.ShownField: {form.Shown}})
	ht.Same(t, Merge(again, stored), nil)
	ht.Same(t, Text(again, "a"), "mine")
}

func TestAFormThatShowedNothingIsNotMerged(t *testing.T) {
	for _, form := range []string{"a=2", "a=2&shown=", "a=2&shown=!!", "a=2&shown=W10"} {
		c := ht.Post(ht.Form(form))
		ht.Same(t, Merge(c, ht.Form("a=3&b=4")), nil)
		ht.Same(t, Posted(c), ht.Form(form))
	}
}

func TestUnsavedHoldsChangesAndNoSecrets(t *testing.T) {
	for name, test := range map[string]struct{ shown, typed, want string }{
		"only what changed": {"a=1&b=1", "a=2&b=1", "a=2"},
		"no password":       {"a=1", "a=1&password=hunter2&once=x", ""},
		"a row's value":     {"", "values.a=2&was.values.a=1&of.values.a=10 text&values.b=1&was.values.b=1&of.values.b=11 text", "values.a=2"},
		"a new row's value": {"", "values.a=2&of.values.a=10 text", "values.a=2"},
	} {
		t.Run(name, func(t *testing.T) { ht.Same(t, Unsaved(editing(test.shown, test.typed)), ht.Form(test.want)) })
	}
}
