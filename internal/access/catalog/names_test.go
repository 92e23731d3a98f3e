package catalog

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"remit/internal/platform/expect"
)

func TestToolNamesAreShortDistinctAndLeadBackToTheirTable(t *testing.T) {
	long, portable := strings.Repeat("a", 43), regexp.MustCompile(`^[a-zA-Z0-9_-]{1,50}$`)
	app := &App{}
	for _, name := range []string{"invoices", "invoices_list", long, long + "b", long + "c", long + strings.Repeat("b", 20)} {
		app.Tables = append(app.Tables, &Table{Name: name})
	}
	for _, table := range app.Tables {
		for _, op := range Ops() {
			tool := table.Tool(op)
			if found, foundOp := app.TableOfTool(tool); !portable.MatchString(tool) || found != table || foundOp != op {
				t.Errorf("%s of %s is called %s", op, table.Name, tool)
			}
		}
	}
	expect.Same(t, app.Table(long).Tool(Create), long+"_create")
}

func TestWhichColumnsNameARow(t *testing.T) {
	// A column is its name and its type. A ! makes it unique, and a # a serial key.
	for columns, want := range map[string]string{
		"code:text! Title:text":                                            "Title",
		"name:integer note:text":                                           "note",
		"order_id:text company_name:text":                                  "company_name",
		"note:text ship_name:text":                                         "note",
		"note:text number:integer!":                                        "number",
		"order_id:integer note:text":                                       "order_id",
		"amount:decimal due:date data:json":                                "",
		"vendor_uid:reference! amount:decimal!":                            "",
		"last_name:text first_name:text email:text!":                       "first_name last_name",
		"Id:integer#! FirstName:text Surname:text":                         "FirstName Surname",
		"company_name:text first_name:text last_name:text":                 "company_name",
		"ArtistId:integer#! StageName:text":                                "StageName",
		"id:integer#! order_uid:reference item:text":                       "item",
		"id:integer#! note:text email:text!":                               "email",
		"city_id:integer#! zip:text city:text":                             "city",
		"id:integer#! amount:decimal method:text":                          "id method",
		"order_id:integer#! freight:decimal ship_name:text ship_city:text": "order_id",
	} {
		all := []*Column{UID()}
		for i, spelled := range strings.Fields(columns) {
			name, kind, _ := strings.Cut(strings.TrimRight(spelled, "#!"), ":")
			all = append(all, &Column{ID: FirstID + ID(i), Name: name, Type: Type(kind), Unique: strings.HasSuffix(spelled, "!")})
			if strings.Contains(spelled, "#") {
				all[i+1].Stored = &Stored{Made: true, Fixed: true}
			}
		}
		got := strings.Join(Names(LabellingBy(all).Naming), " ")
		expect.Same(t, columns+": "+got, columns+": "+want)
	}
}

func TestALabelUsesOnlyTheColumnsThatItIsGiven(t *testing.T) {
	name, uid := &Column{ID: FirstID, Name: "name", Type: TypeText}, "00000000-0000-7000-8000-000000abcdef"
	for _, c := range []struct {
		columns []*Column
		cell    Cell
		want    string
	}{
		{[]*Column{name}, new("Acme"), "Acme"}, {nil, new("Acme"), "…abcdef"}, {[]*Column{name}, new(" "), "…abcdef"}, {[]*Column{name}, nil, "…abcdef"},
	} {
		expect.Same(t, Label(c.columns, Row{UIDColumn: &uid, name.ID: c.cell}), c.want)
	}
}

func TestALabelIsSpelledFromWhatARowHas(t *testing.T) {
	given, family := &Column{ID: 10, Name: "given", Type: TypeText, LabelPlace: 2}, &Column{ID: 11, Name: "family", Type: TypeText, LabelPlace: 1}
	number, note := &Column{ID: 12, Name: "number", Type: TypeInteger, LabelPlace: 3}, &Column{ID: 13, Name: "note", Type: TypeText}
	amount, paid := &Column{ID: 14, Name: "amount", Type: TypeDecimal}, &Column{ID: 15, Name: "paid_at", Type: TypeTimestamp}
	row := Row{10: new("Ada"), 11: new("King"), 12: new("7"), 14: new("2.99"), 15: new("2007-02-15T22:25:46.996577Z")}
	for want, columns := range map[string][]*Column{
		"King Ada · 7":                {given, family, number, amount},
		"Ada":                         {note, given},
		"2.99 · 2007-02-15 22:25 UTC": {note, paid, amount},
	} {
		expect.Same(t, Label(columns, row), want)
	}
}

// Suspensions are stored under this text.
func TestAGraduationIsKnownByItsToolRecipientsAndPlaybook(t *testing.T) {
	for _, c := range []struct {
		graduation Graduation
		want       string
	}{
		{Graduation{Tool: "a_update", When: "values.b < 1", Tier: Auto, UndoWindow: "1h"}, "a_update"},
		{Graduation{Tool: SendEmail, Recipients: []string{"b.example", "A.example"}, Playbook: "remind"}, "send_email to a.example, b.example in remind"},
	} {
		expect.Same(t, c.graduation.String(), c.want)
	}
}

func TestTheStricterTierWinsInEitherOrder(t *testing.T) {
	for _, c := range [][3]Tier{
		{"", "", Auto}, {"", AutoWithUndo, AutoWithUndo}, {Auto, AutoWithUndo, AutoWithUndo}, {AutoWithUndo, DraftAndApprove, DraftAndApprove}, {Auto, DraftAndApprove, DraftAndApprove},
	} {
		expect.Same(t, c[0].Stricter(c[1]), c[2])
		expect.Same(t, c[1].Stricter(c[0]), c[2])
	}
}

func TestDefaultsAreThoseOfTheDocs(t *testing.T) {
	var g Guardrails
	perUser, _ := g.PerUser() // a wrong one shows below
	perRecipient, _ := g.PerRecipient()
	expect.Same(t, fmt.Sprint(g.Records(), g.Steps(), g.Recursion(), perUser, perRecipient, g.Covers("any")), "100 500 3 25/day 3/week true")
	expect.Same(t, fmt.Sprint((&App{}).HoldFor(), (&App{}).Location(), DefaultUndoWindow), "168h0m0s UTC 5m0s")
}

func TestACloneSharesNothingThatAChangeCouldReach(t *testing.T) {
	app := &App{
		Tables:    []*Table{{Name: "a", Columns: []*Column{{Name: "b", Values: []string{"c"}, Default: new("c")}}}},
		Roles:     []*Role{{Redact: map[string][]string{"a": {"b"}}}},
		Playbooks: []*Playbook{{Steps: []*Step{{Steps: []*Step{{Tool: "a_list"}}}}}},
	}
	stored, clone := app.Encode(), app.Clone()
	expect.Same(t, clone.Encode(), stored)
	column := clone.Tables[0].Columns[0]
	column.Values[0], *column.Default, clone.Roles[0].Redact["a"][0], clone.Playbooks[0].AllSteps()[1].Tool = "x", "x", "x", "x"
	expect.Same(t, app.Encode(), stored)
}

func TestAKeyMemoryKnowsAllOfTheKeysOrNoneAndStaysBounded(t *testing.T) {
	var memory KeyMemory
	for i := range 2*maxRemembered + 1 {
		memory.Remember(fmt.Sprint(i), []string{fmt.Sprint("key", i)})
	}
	for uids, want := range map[string]string{"50000 25000": "[[key50000] [key25000]]", "50000 24999": "[]", "other": "[]"} {
		expect.Same(t, fmt.Sprint(memory.Recall(strings.Fields(uids))), want)
	}
}
