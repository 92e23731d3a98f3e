package design

import (
	"net/url"
	"strings"
	"testing"

	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/apps/importer"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
	"remit/models"
)

func TestReadingAColumn(t *testing.T) {
	for name, test := range map[string]struct {
		form, stored string
		want         catalog.Column
	}{
		"a name is tidied":        {"name= Due  Date&type=date", "", catalog.Column{Name: "due_date", Type: catalog.TypeDate}},
		"its own capitals stay":   {"name=IBAN&type=text", "IBAN", catalog.Column{Name: "IBAN", Type: catalog.TypeText}},
		"a reference gets _uid":   {"name=Vendor&type=reference&table=vendors", "", catalog.Column{Name: "vendor_uid", Type: catalog.TypeReference, Table: "vendors"}},
		"but not twice":           {"name=vendor_uid&type=reference&table=vendors", "", catalog.Column{Name: "vendor_uid", Type: catalog.TypeReference, Table: "vendors"}},
		"values by lines":         {"name=e&type=enum&values=a, b\r\n\r\n c&table=vendors", "", catalog.Column{Name: "e", Type: catalog.TypeEnum, Values: []string{"a, b", "c"}}},
		"another type's settings": {"name=n&type=integer&values=a&table=vendors&default=0", "", catalog.Column{Name: "n", Type: catalog.TypeInteger, Default: new("0")}},
	} {
		t.Run(name, func(t *testing.T) {
			ht.Same(t, readColumn(ht.Post(ht.Form(test.form), "column", test.stored)), test.want)
		})
	}
}

func TestEachRuleOfAColumnSurvivesItsForm(t *testing.T) {
	for _, column := range []catalog.Column{{Required: true}, {Unique: true}, {Index: true}, {Volatile: true}, {Description: "Two\nlines."}, {Default: new("x")}} {
		column.Name, column.Type = "note", catalog.TypeText
		ht.Same(t, readColumn(ht.Post(columnValues(&column), "column", "note")), column)
	}
}

func TestANewAppsAddress(t *testing.T) {
	for form, want := range map[string]string{
		"name=Café Sales":                 "cafe_sales",
		"name=Sales&app= My Books":        "my_books",
		"name=" + strings.Repeat("a", 50): strings.Repeat("a", 40),
	} {
		ht.Same(t, newApp(ht.Post(ht.Form(form))).Slug, want)
	}
}

func TestReadingAnImportsColumns(t *testing.T) {
	const sheets = "sheet.0.into=+&sheet.0.table=bills&sheet.1.into=+&sheet.1.table= suppliers &sheet.2.into=people&sheet.0.0.source=a&"
	for choices, want := range map[string]importer.Override{
		"name=a&type=text":           {Type: catalog.TypeText},
		"name= b &type=decimal":      {Name: "b", Type: catalog.TypeDecimal},
		"name=-&type=text":           {Skip: true},
		"name=b&type=-":              {Skip: true},
		"name=a&type=match:1":        {MatchTable: "suppliers"},
		"name=a&type=match:2":        {MatchTable: "people"},
		"name=a&type=match:vendors":  {MatchTable: "vendors"},
		"name=a&type=date&dates=dmy": {Type: catalog.TypeDate, DateOrder: sheet.DayFirst},
		"name=a&numbers=comma":       {DecimalMark: sheet.Comma},
	} {
		job, err := readJob(ht.Form(sheets + "sheet.0.0." + strings.ReplaceAll(choices, "&", "&sheet.0.0.")))
		ht.Same(t, err, nil)
		ht.Same(t, job.Targets[0].Columns, map[string]importer.Override{"a": want})
	}
}

func TestReadingAnImportsSheets(t *testing.T) {
	none := map[string]importer.Override{}
	for name, test := range map[string]struct {
		form string
		want []importer.Target
	}{
		"a new table":       {"sheet.0.into=+&sheet.0.table=bills&sheet.0.sheet=Q1", []importer.Target{{Sheet: "Q1", Table: "bills", Create: true, Columns: none}}},
		"an existing table": {"sheet.0.into=bills&sheet.0.table=other&sheet.0.key=number", []importer.Target{{Table: "bills", Key: "number", Columns: none}}},
		"one is left out":   {"sheet.0.into=-&sheet.1.into=bills&sheet.1.sheet=Q2", []importer.Target{{Sheet: "Q2", Table: "bills", Columns: none}}},
		"all are left out":  {"sheet.0.into=-", nil},
		"no name":           {"sheet.0.into=+&sheet.0.table= ", nil},
	} {
		t.Run(name, func(t *testing.T) {
			job, err := readJob(ht.Form(test.form))
			ht.Same(t, job.Targets, test.want)
			ht.Same(t, fault.Is(err, fault.Invalid), test.want == nil)
		})
	}
}

// previewed is the form as the first preview of a file with one sheet leaves it.
func previewed(choices url.Values, app *catalog.App, wanted string) url.Values {
	bills := &importer.Sheet{Table: "bills", Sheet: &sheet.Sheet{Columns: []*sheet.Column{{Name: "amount", Type: catalog.TypeDecimal}}}}
	suggest(choices, &models.Upload{Name: "q1_bills.csv"}, app, []*importer.Sheet{bills}, wanted)
	choices.Set("sheet.0.shown", choices.Get("sheet.0.into"))
	return choices
}

func TestWhereASheetGoesAtFirst(t *testing.T) {
	app := func(tables ...string) *catalog.App {
		app := &catalog.App{}
		for _, name := range tables {
			app.Tables = append(app.Tables, &catalog.Table{Name: name})
		}
		return app
	}
	for _, test := range []struct {
		app          *catalog.App
		wanted, into string
	}{
		{nil, "", "+"},
		{app("vendors"), "", "+"},
		{app("vendors", "bills"), "", "bills"},
		{app("vendors", "bills"), "vendors", "vendors"},
		{app("bills"), "dropped", "+"},
	} {
		ht.Same(t, previewed(url.Values{}, test.app, test.wanted).Get("sheet.0.into"), test.into)
	}
}

func TestChoicesAboutColumnsLastOnlyWhileTheyFit(t *testing.T) {
	for _, test := range []struct {
		field, value string
		outdated     bool
		typeThen     string
	}{
		{"name", "Another app", false, "text"},
		{"sheet.0.table", "invoices", false, "text"},
		{"sheet.0.into", "vendors", true, ""},
		{"separator", "\t", true, "decimal"},
		{"header_line", "2", true, "decimal"},
		{"no_header", "true", true, "decimal"},
		{"encoding", "gbk", true, "decimal"},
		{"totals", "keep", true, "decimal"},
	} {
		t.Run(test.field, func(t *testing.T) {
			choices := previewed(url.Values{}, nil, "")
			choices.Set("sheet.0.0.type", "text")
			choices.Del("starter")
			choices.Set(test.field, test.value)
			ht.Same(t, outdated(choices), test.outdated)

			choices = previewed(choices, nil, "")
			ht.Same(t, choices.Get("sheet.0.0.type"), test.typeThen)
			ht.Same(t, outdated(choices), false)
			ht.Same(t, choices.Has("starter"), false)
		})
	}
}

func TestTheStarterAgentCannotDeleteOrActAlone(t *testing.T) {
	job := importer.Job{Targets: []importer.Target{{Table: "bills"}}}
	app := withStarterAgent(&catalog.App{}, job, true)
	ht.Same(t, app.Roles[0].Grants, []string{"bills:list", "bills:get", "bills:create", "bills:update"})
	ht.Same(t, app.Agents, []*catalog.Agent{{Name: "assistant", Roles: []string{"editor"}}})
	ht.Same(t, withStarterAgent(&catalog.App{}, job, false), &catalog.App{})
}

func TestThePageNamesNoFlagOfTheCommand(t *testing.T) {
	refusal := fault.New(fault.Invalid, "Say which with --date-order dmy or --date-order mdy.")
	ht.Same(t, importFailure(refusal).Error(), "Say which beside that column.")
	ht.Same(t, strings.Contains(refusal.Message, "--date-order"), true) // it may be a shared value
}
