package page

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
	"remit/views/ui"
)

func parse(t *testing.T, text string) exactjson.Value {
	t.Helper()
	value, err := exactjson.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return value
}

// rowOf describes the arguments of a tool that writes a row with these columns.
func rowOf(columns ...*catalog.Column) *toolbox.Schema {
	values := &toolbox.Schema{Name: "values", Type: "object", Row: true, Required: true}
	for _, column := range columns {
		values.Properties = append(values.Properties, toolbox.ForColumn(column))
	}
	return toolbox.Object(values)
}

func inBerlin(form url.Values) echo.Context {
	c := ht.Post(form)
	c.Request().AddCookie(&http.Cookie{Name: "remit_zone", Value: "Europe/Berlin"})
	return c
}

func inputs(t *testing.T, a Arguments) []ui.Field {
	t.Helper()
	viewer := policy.For(&catalog.App{}, policy.Caller{Person: &models.Person{Admin: true}})
	fields, err := testPages().Inputs(inBerlin(nil), viewer, ui.Form{}, a)
	if err != nil {
		t.Fatal(err)
	}
	return fields
}

// untouched is what a browser sends of a form in which nothing was typed.
func untouched(fields []ui.Field) url.Values {
	form := url.Values{}
	for _, field := range fields {
		form.Set(field.Name, strings.ReplaceAll(field.Values[0], "\n", "\r\n"))
		form.Set("was."+field.Name, *field.Was)
		if field.Column != "" {
			form.Set(ui.ColumnPrefix+field.Name, field.Column)
		}
	}
	return form
}

func TestEachValueGetsAnInputThatKeepsIt(t *testing.T) {
	for _, test := range []struct {
		columnType catalog.Type
		json       string
		kind       ui.Kind
		text       string
	}{
		{catalog.TypeText, `" spaced "`, ui.Text, " spaced "},
		{catalog.TypeText, `""`, ui.Text, ""},
		{catalog.TypeText, `null`, ui.Text, ""},
		{catalog.TypeText, `"a\nb"`, ui.Lines, "a\nb"},
		{catalog.TypeInteger, `9007199254740993`, ui.Number, "9007199254740993"},
		{catalog.TypeDecimal, `1.50`, ui.Number, "1.50"},
		{catalog.TypeBoolean, `false`, ui.Select, "false"},
		{catalog.TypeDate, `"2026-03-01"`, ui.Date, "2026-03-01"},
		{catalog.TypeDate, `"infinity"`, ui.Text, "infinity"},
		{catalog.TypeTimestamp, `"2026-07-01T10:00:00.123456Z"`, ui.Moment, "2026-07-01T12:00:00"},
		{catalog.TypeTimestamp, `"-infinity"`, ui.Text, "-infinity"},
		{catalog.TypeJSON, `{"n":1.10}`, ui.Code, `{"n":1.10}`},
		{catalog.TypeJSON, `"text"`, ui.Code, `"text"`},
	} {
		t.Run(string(test.columnType)+" "+test.json, func(t *testing.T) {
			a := Arguments{Schema: rowOf(&catalog.Column{ID: 10, Name: "v", Type: test.columnType}), Value: parse(t, `{"values":{"v":`+test.json+`}}`)}
			fields := inputs(t, a)
			ht.Same(t, fields[0].Kind, test.kind)
			ht.Same(t, fields[0].Values, []string{test.text})
			got, err := a.Read(inBerlin(untouched(fields)), a.Value)
			ht.Same(t, err, nil)
			ht.Same(t, got.String(), a.Value.String())
		})
	}
}

func TestReadTakesOnlyWhatWasChanged(t *testing.T) {
	schema := rowOf(
		&catalog.Column{ID: 10, Name: "amount", Type: catalog.TypeDecimal},
		&catalog.Column{ID: 11, Name: "at", Type: catalog.TypeTimestamp},
		&catalog.Column{ID: 12, Name: "extra", Type: catalog.TypeJSON},
	)
	schema.Properties = append(schema.Properties,
		toolbox.String("uid", ""), toolbox.String("note", ""), toolbox.List("to", "", toolbox.String("", ""), 9),
		toolbox.List("rows", "", toolbox.Object(toolbox.String("a", "")), 99))
	for name, test := range map[string]struct{ base, form, want string }{
		"a number stays text":      {`{}`, "values.amount=0.10", `{"values":{"amount":"0.10"}}`},
		"an emptied cell is null":  {`{"values":{"amount":1}}`, "values.amount= &was.values.amount=1", `{"values":{"amount":null}}`},
		"an emptied argument goes": {`{"note":"x"}`, "note=&was.note=x", `{}`},
		"an input that is absent":  {`{"note":"x"}`, "was.note=x", `{"note":"x"}`},
		"a fixed argument":         {`{"uid":"mine"}`, "uid=other&was.uid=mine", `{"uid":"mine"}`},
		"a pinned value":           {`{"note":"$pinned"}`, "note=other", `{"note":"$pinned"}`},
		"no such argument":         {`{}`, "values.secret=1&admin=true", `{}`},
		"a time in winter":         {`{}`, "values.at=2026-01-15T09:30", `{"values":{"at":"2026-01-15T09:30:00+01:00"}}`},
		"a time in summer":         {`{}`, "values.at=2026-07-15T09:30:05", `{"values":{"at":"2026-07-15T09:30:05+02:00"}}`},
		"zero seconds left out":    {`{}`, "values.at=2026-01-15T09:30&was.values.at=2026-01-15T09:30:00", `{}`},
		"no time is passed on":     {`{}`, "values.at=soon", `{"values":{"at":"soon"}}`},
		"JSON keeps its digits":    {`{}`, "values.extra=[1.10, 9007199254740993]", `{"values":{"extra":[1.10,9007199254740993]}}`},
		"a list by lines":          {`{}`, "to=a, b\r\n\r\nc", `{"to":["a, b","c"]}`},
		"one row of several":       {`{"rows":[{"a":"1"},{"a":"2"}]}`, "rows.1.a=3&was.rows.1.a=2", `{"rows":[{"a":"1"},{"a":"3"}]}`},
		"a row that is not there":  {`{"rows":[{"a":"1"}]}`, "rows.5.a=3", `{"rows":[{"a":"1"}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			a := Arguments{Schema: schema, Value: parse(t, test.base), Fixed: []string{"uid"}}
			a.Pinned = func(_ *toolbox.Schema, value exactjson.Value) bool { return value.Text == "$pinned" }
			got, err := a.Read(inBerlin(ht.Form(test.form)), a.Value)
			ht.Same(t, err, nil)
			ht.Same(t, got.String(), test.want)
			ht.Same(t, a.Value.String(), test.base)
		})
	}

	_, err := Arguments{Schema: schema, Prefix: "try."}.Read(inBerlin(ht.Form("try.values.extra={")), exactjson.Value{})
	if fault.From(err).Fields["try.values.extra"] == "" {
		t.Errorf("bad JSON gives %v", err)
	}
}

func TestALongListIsEditedAsJSON(t *testing.T) {
	schema := toolbox.Object(toolbox.List("rows", "", toolbox.Object(toolbox.String("a", "")), 99))
	for rows, want := range map[int]int{2: 2, maxListed: maxListed, maxListed + 1: 1} {
		value := parse(t, `{"rows":[{}`+strings.Repeat(`,{}`, rows-1)+`]}`)
		ht.Same(t, len(inputs(t, Arguments{Schema: schema, Value: value})), want)
	}
}

func TestWhatWasTypedFollowsItsColumn(t *testing.T) {
	text := func(id catalog.ID, name string) *catalog.Column {
		return &catalog.Column{ID: id, Name: name, Type: catalog.TypeText}
	}
	for name, test := range map[string]struct {
		now  []*catalog.Column
		want string // empty for a conflict
	}{
		"nothing changed":          {[]*catalog.Column{text(10, "a"), text(11, "b")}, `{"values":{"a":"typed"}}`},
		"it was renamed":           {[]*catalog.Column{text(10, "z"), text(11, "b")}, `{"values":{"z":"typed"}}`},
		"the names were swapped":   {[]*catalog.Column{text(10, "b"), text(11, "a")}, `{"values":{"b":"typed"}}`},
		"another was dropped":      {[]*catalog.Column{text(10, "a")}, `{"values":{"a":"typed"}}`},
		"it was dropped":           {[]*catalog.Column{text(11, "b")}, ""},
		"a new one took its name":  {[]*catalog.Column{text(12, "a"), text(11, "b")}, ""},
		"it now has another type ": {[]*catalog.Column{{ID: 10, Name: "a", Type: catalog.TypeInteger}, text(11, "b")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			form := untouched(inputs(t, Arguments{Schema: rowOf(text(10, "a"), text(11, "b")), Value: parse(t, `{"values":{"a":"1","b":"2"}}`)}))
			form.Set("values.a", "typed")
			got, err := Arguments{Schema: rowOf(test.now...)}.Read(inBerlin(form), exactjson.Value{})
			if test.want != "" {
				ht.Same(t, err, nil)
				ht.Same(t, got.String(), test.want)
			} else if ht.Code(err) != fault.Conflict || !strings.HasSuffix(fault.From(err).Fields["values.a"], "You typed: typed") {
				t.Errorf("got %s, %v", got, err)
			}
		})
	}
}

func TestClashesOfARow(t *testing.T) {
	for _, test := range []struct {
		was, typed, stored string
		clashes            bool
	}{
		{"1", "2", "1", false},
		{"1", "1", "3", false},
		{"1", "2", "2", false},
		{"1", "2", "3", true},
		{"1", "", "3", true},
		{"a\r\nb", "2", "a\nb", false},
	} {
		a := Arguments{Schema: toolbox.Object(toolbox.String("v", "")), Value: exactjson.Value{}.With("v", exactjson.Text(test.stored))}
		theirs, clashes := a.Clashes(ht.Post(url.Values{"v": {test.typed}, "was.v": {test.was}}))["v"]
		if clashes != test.clashes || clashes && theirs != test.stored {
			t.Errorf("%+v: their version is %q", test, theirs)
		}
	}
}
