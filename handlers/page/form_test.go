package page

import (
	"errors"
	"fmt"
	"net/url"
	"testing"

	"github.com/labstack/echo/v4"

	ht "remit/handlers/handlertest"
	"remit/internal/lib/script"
	"remit/internal/platform/fault"
	"remit/views/ui"
)

func TestARefusedFormSaysWhy(t *testing.T) {
	fields := func(pairs ...string) error {
		var problems fault.Problems
		for i := 0; i < len(pairs); i += 2 {
			problems.Add(pairs[i], "%s", pairs[i+1])
		}
		return problems.Err()
	}
	for name, test := range map[string]struct {
		err      error
		path     string
		status   int
		problems []string
		fields   map[string]string
	}{
		"no field":       {fault.New(fault.Conflict, "It is taken."), "", 409, []string{"It is taken."}, map[string]string{}},
		"a wrapped one":  {fmt.Errorf("private: %w", fault.New(fault.Forbidden, "No.")), "", 403, []string{"No."}, map[string]string{}},
		"fields, sorted": {fields("b", "2", "a", "1"), "", 422, []string{"a: 1", "b: 2"}, map[string]string{"a": "1", "b": "2"}},
		"a row's value":  {fields("values.due", "x"), "", 422, []string{"due: x"}, map[string]string{"values.due": "x"}},
		"a step's value": {
			fields("steps.0.arguments.values.due", "x"), "", 422, []string{"Step 1, due: x"}, map[string]string{"steps.0.arguments.values.due": "x"},
		},
		"below the path":  {fields("roles.clerk.rows.bills", "x"), "roles.clerk", 422, []string{"Row limit on bills: x"}, map[string]string{"rows.bills": "x"}},
		"the path itself": {fields("roles.clerk", "x"), "roles.clerk", 422, []string{"name: x"}, map[string]string{"name": "x"}},
		"a longer name":   {fields("roles.clerks.name", "x"), "roles.clerk", 422, []string{"Role clerks, name: x"}, map[string]string{"roles.clerks.name": "x"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := ht.Post(url.Values{})
			var frame ui.Frame
			ht.Same(t, AgainAt(c, test.err, test.path, func(c echo.Context) error { return testPages().Show(c, frameSpy(&frame)) }), nil)
			ht.Same(t, ht.Answer(c).Code, test.status)
			ht.Same(t, frame.Problems, test.problems)
			ht.Same(t, Form(c, "/form", nil).Errors, test.fields)
		})
	}
}

func TestAnInternalErrorIsNotShownOnTheForm(t *testing.T) {
	private := errors.New("password=hunter2")
	err := Again(ht.Post(nil), private, func(echo.Context) error { return errors.New("the form was shown") })
	if !errors.Is(err, private) {
		t.Error(err)
	}
}

func TestOnlyTheFormThatWasSentKeepsWhatWasTyped(t *testing.T) {
	typed, defaults := ht.Form("name=typed"), ht.Form("name=default")
	ht.Same(t, Form(ht.Post(typed), "/form", defaults).Values, typed)
	ht.Same(t, Form(ht.Post(typed), "/other", defaults).Values, defaults)
	ht.Same(t, Form(ht.Get("/form?name=linked"), "/form", defaults).Values, defaults)
}

func TestReadingFields(t *testing.T) {
	for _, test := range []struct{ typed, text, lines, identifier string }{
		{"", "", "", ""},
		{"  Due \t date ", "Due \t date", "  Due \t date ", "due_date"},
		{"a\r\nb\rc\n", "a\nb\nc", "a\nb\nc\n", "a_b_c"},
		{"9-lives!", "9-lives!", "9-lives!", "9-lives!"}, // left for validation to refuse
	} {
		c := ht.Post(url.Values{"f": {test.typed}})
		ht.Same(t, []string{Text(c, "f"), Lines(c, "f"), Identifier(c, "f")}, []string{test.text, test.lines, test.identifier})
	}
}

func TestTheQueryCannotTickABox(t *testing.T) {
	c := ht.Get("/form?approve=true")
	ht.Same(t, c.Request().ParseForm(), nil)
	ht.Same(t, Ticked(c, "approve"), false)
}

func TestPairs(t *testing.T) {
	for _, test := range []struct {
		typed, separator string
		want             map[string]string
	}{
		{" \r\n", ":", nil},
		{"B: 2\r\n\r\n A :1", ":", map[string]string{"A": "1", "B": "2"}},
		{"Referer: https://a.test:8080/", ":", map[string]string{"Referer": "https://a.test:8080/"}},
		{"KEY=a=b==", "=", map[string]string{"KEY": "a=b=="}},
		{"ALONE", "=", map[string]string{"ALONE": ""}},
	} {
		read := func(text string) map[string]string {
			return ReadPairs(ht.Post(url.Values{"f": {text}}), "f", test.separator)
		}
		ht.Same(t, read(test.typed), test.want)
		ht.Same(t, read(PairLines(test.want, test.separator)), test.want)
	}
}

func TestAScriptsFailureIsShownAtItsField(t *testing.T) {
	detail := &script.Error{}
	shown := fault.From(WithScriptDetail(&fault.Error{Code: fault.Internal, Cause: detail}))
	ht.Same(t, shown.Fields, map[string]string{"script": detail.Error()})
	if other := fault.New(fault.Forbidden, "no"); !errors.Is(WithScriptDetail(other), other) {
		t.Error("another error was replaced")
	}
}
