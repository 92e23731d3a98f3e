package ui_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/a-h/templ"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/views/ui"
	vt "remit/views/viewtest"
)

func holding(kind ui.Kind, values ...string) ui.Field {
	return ui.Form{Action: "/form", Values: url.Values{"f": values}}.Field(kind, "f", "Label")
}

func TestAnInputSendsBackWhatItHolds(t *testing.T) {
	for _, test := range []struct {
		kind       ui.Kind
		value, tag string
	}{
		{ui.Text, " " + vt.Markup, "input"},
		{ui.Text, "two\nlines", "textarea"},
		{ui.Formula, `name = "a" AND n < 3`, "input"},
		{ui.Number, "9007199254740993.10", "input"},
		{ui.Lines, "\n\nstarts with empty lines\n", "textarea"},
		{ui.Code, "\n" + vt.Markup, "textarea"},
	} {
		page := vt.Render(vt.At("/"), t, ui.Input(holding(test.kind, test.value)))
		if test.tag == "input" {
			expect.SameList(t, page.Attrs("input", "value"), test.value)
			expect.SameList(t, page.Attrs("input", "type"), "text") // a browser's number input would round
		} else if areas := page.All("textarea"); len(areas) != 1 || areas[0].Text() != test.value {
			t.Errorf("a %s of %q shows as %q", test.kind, test.value, page.Text())
		}
	}
}

func TestAPasswordIsNeverSentBack(t *testing.T) {
	expect.SameList(t, vt.Render(vt.At("/"), t, ui.Input(holding(ui.Password, "hunter2"))).Attrs("input", "value"), "")
}

func TestWhatIsChosen(t *testing.T) {
	options := ui.Options("a", "b", "c")
	for _, test := range []struct {
		field     ui.Field
		tag, mark string
		want      []string
	}{
		{holding(ui.Select, "b").WithOptions(options), "option", "selected", []string{"b"}},
		{holding(ui.Select).WithOptions(options).OrNone("None"), "option", "selected", []string{""}},
		{holding(ui.Checks, "c", "a").WithOptions(options), "input", "checked", []string{"a", "c"}},
		{holding(ui.Check, "true"), "input", "checked", []string{"true"}},
		{holding(ui.Check), "input", "checked", nil},
	} {
		expect.SameList(t, vt.Render(vt.At("/"), t, ui.Input(test.field)).Marked(test.tag, test.mark, "value"), test.want...)
	}
}

func TestAFieldIsTiedToItsLabelAndItsError(t *testing.T) {
	form := ui.Form{Action: "/form", Errors: map[string]string{"f": "is taken"}, Theirs: map[string]string{"f": ""}}
	page := vt.Render(vt.At("/"), t, ui.Input(form.Field(ui.Text, "f", "Label")))
	expect.SameList(t, page.Attrs("label", "for"), page.Attrs("input", "id")...)
	expect.SameList(t, page.Attrs("div", "id"), page.Attrs("input", "aria-describedby")...)
	expect.SameList(t, page.Attrs("input", "aria-invalid"), "true")
	expect.SameList(t, page.Texts("p"), "is taken", "Their version:")
	expect.SameList(t, page.Texts("pre"), "(empty)")

	other := vt.Render(vt.At("/"), t, ui.Input(ui.Form{Action: "/other"}.Field(ui.Text, "f", "Label")))
	expect.SameList(t, other.Attrs("input", "aria-invalid"))
	if other.Attrs("input", "id")[0] == page.Attrs("input", "id")[0] {
		t.Error("fields of two forms share an id")
	}
}

func TestAnAttributeDoesNotSpreadToOtherCopies(t *testing.T) {
	base := holding(ui.Text).With("autocomplete", "off")
	page := vt.Render(vt.At("/"), t, ui.Inputs([]ui.Field{base.Example("x").Needed(), base}))
	expect.SameList(t, page.Attrs("input", "placeholder"), "x")
	expect.SameList(t, page.Attrs("input", "required"), "")
}

func TestEachShowingOfAFormHasItsOwnToken(t *testing.T) {
	form := ui.PostForm(ui.Form{Action: "/form", Shown: "stored"})
	page := vt.Render(vt.At("/"), t, templ.Join(form, form, ui.PostButton("/act", "Act", "", "a", "1")))
	expect.SameList(t, page.Attrs("input", "name"), ui.OnceField, ui.ShownField, ui.OnceField, ui.ShownField, ui.OnceField, "a")
	if values := page.Attrs("input", "value"); values[0] == values[2] || values[0] == "" || values[1] != "stored" {
		t.Errorf("the hidden fields hold %q", values)
	}
}

func TestOtherColumnsAreFoldedAwayUnlessInUse(t *testing.T) {
	for name, test := range map[string]struct {
		field ui.Field
		open  int
	}{
		"empty":    {holding(ui.Text, ""), 0},
		"typed in": {holding(ui.Text, "x"), 1},
		"at fault": {ui.Field{Kind: ui.Text, Error: "is required"}, 1},
	} {
		test.field.Unnamed = true
		page := vt.Render(vt.At("/"), t, ui.CallInputs([]ui.Field{holding(ui.Text, "named"), test.field}))
		if len(page.Attrs("details", "open")) != test.open || len(page.All("details")[0].All("input")) != 1 {
			t.Errorf("%s: it is wrongly folded", name)
		}
	}
}

func TestWithQuery(t *testing.T) {
	ctx := vt.At("/log?app=books&cursor=c1")
	for _, test := range []struct{ path, pairs, want string }{
		{"", "cursor,c2", "/log?app=books&cursor=c2"},
		{"/export", "cursor,,format,csv", "/export?app=books&format=csv"},
		{"", "app,,cursor,", "/log"},
		{"", "app,a&b=c #", "/log?app=a%26b%3Dc+%23&cursor=c1"},
	} {
		expect.SameList(t, []string{ui.WithQuery(ctx, test.path, strings.Split(test.pairs, ",")...)}, test.want)
	}
	expect.SameList(t, []string{ui.Here(ctx, "tools", "a/b?c")}, "/apps/books/tools/a%2Fb%3Fc")
}

func TestTheSidebarMarksOnePage(t *testing.T) {
	for address, want := range map[string]string{
		"/autopilot":             "/autopilot",
		"/autopilot/log?app=x":   "/autopilot/log",
		"/apps/books":            "/apps/books",
		"/apps/books/roles/_new": "/apps/books/roles",
		ui.ConnectionsPath:       "/settings/account",
	} {
		expect.SameList(t, vt.Render(vt.At(address), t, ui.Page("Title")).All("nav")[0].Marked("a", "aria-current", "href"), want)
	}
}

func TestAMemberIsOfferedNoAdminsPage(t *testing.T) {
	ctx := ui.WithFrame(t.Context(), vt.Frame(&catalog.App{Slug: "books"}, "/", false))
	for _, link := range vt.Render(ctx, t, ui.Page("Title")).Attrs("a", "href") {
		if strings.HasPrefix(link, "/settings/") && !strings.HasPrefix(link, "/settings/account") || strings.HasSuffix(link, "/roles") {
			t.Errorf("a member is offered %s", link)
		}
	}
}

func TestCountsThatDifferAreSpelledDifferently(t *testing.T) {
	seen := map[string]ui.Counts{}
	for _, counts := range []ui.Counts{{}, {Waiting: 1}, {Unread: 1}, {Waiting: 10}, {Waiting: 1, Unread: 10}, {Waiting: 1, Unread: 1}, {Waiting: 11}} {
		if other, taken := seen[counts.String()]; taken {
			t.Errorf("%#v and %#v are both %s", counts, other, counts)
		}
		seen[counts.String()] = counts
	}
}
