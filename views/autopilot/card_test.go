package autopilot

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/expect"
	"remit/models"
	vt "remit/views/viewtest"
)

var (
	bills   = &catalog.Table{ID: 10, Name: "bills"}
	vendors = &catalog.Table{ID: 20, Name: "vendors"}
	amount  = &catalog.Column{ID: 11, Name: "amount", Type: catalog.TypeDecimal}
	memo    = &catalog.Column{ID: 12, Name: "memo", Type: catalog.TypeText}
)

// paying changes a bill's amount, and leaves its memo. An empty text is null.
func paying(op catalog.Op, before, after string) actionlog.RowChange {
	cell := func(text string) catalog.Cell {
		if text == "" {
			return nil
		}
		return &text
	}
	return actionlog.RowChange{Table: bills, Op: op, Label: "B-1", Fields: []actionlog.FieldChange{
		{Column: amount, Before: cell(before), After: cell(after), Changed: before != after},
		{Column: memo, Before: new("rent"), After: new("rent")},
	}}
}

func held(change func(*actionlog.Card)) Card {
	card := &actionlog.Card{
		Action:   models.Action{Agent: "bot", Kind: models.KindWrite, Status: models.Pending, Risk: models.Moderate, Revision: 3, ExpiresAt: new(time.Now())},
		Headline: "pay", MayDecide: true, Changes: []actionlog.RowChange{paying(catalog.Update, "1", "2")},
	}
	change(card)
	return Card{Card: card}
}

func TestACardOffersOnlyWhatThePersonMayDo(t *testing.T) {
	for name, test := range map[string]struct {
		change       func(*actionlog.Card)
		offers, keys string
	}{
		"a held write":         {func(*actionlog.Card) {}, "Approve: pay,Skip,Edit", "a,s,e"},
		"high risk has no key": {func(c *actionlog.Card) { c.Action.Risk = models.High }, "Approve: pay,Skip,Edit", "s,e"},
		"part of it is hidden": {func(c *actionlog.Card) { c.PartHidden = true }, "Skip", "s"},
		"its call is hidden":   {func(c *actionlog.Card) { c.CallHidden = true }, "Approve: pay,Skip", "a,s"},
		"someone else's":       {func(c *actionlog.Card) { c.MayDecide = false }, "", ""},
		"an open question":     {func(c *actionlog.Card) { c.Action.Kind = models.KindQuestion }, "Answer,Skip", ""},
		"one with options":     {func(c *actionlog.Card) { c.Action.Kind, c.Options = models.KindQuestion, []string{"yes", "no"} }, "yes,no,Skip", ""},
		"it has run":           {func(c *actionlog.Card) { c.Action.Status = models.Executed }, "", ""},
		"and can be undone":    {func(c *actionlog.Card) { c.Action.Status, c.Undoable = models.Executed, true }, "Undo this", ""},
		"a delayed message": {func(c *actionlog.Card) {
			c.Action.Status, c.Action.SendAt, c.Undoable = models.Running, new(time.Now().Add(time.Hour)), true
		}, "Recall it", ""},
	} {
		t.Run(name, func(t *testing.T) {
			given := func(texts ...[]string) string {
				return strings.Join(slices.DeleteFunc(slices.Concat(texts...), func(text string) bool { return text == "" }), ",")
			}
			page := vt.Render(vt.At("/"), t, CardPanel(held(test.change), true))
			expect.SameList(t, []string{given(page.Texts("button"), page.Texts("a")), given(page.Attrs("button", "data-key"), page.Attrs("a", "data-key"))}, test.offers, test.keys)
		})
	}
}

func TestADecisionNamesTheRevisionThatWasShown(t *testing.T) {
	card := held(func(*actionlog.Card) {})
	page := vt.Render(vt.At("/"), t, CardPanel(card, false))
	expect.SameList(t, []string{page.Attrs("input", "name")[0], page.Attrs("input", "value")[0]}, "revision", "3")
	expect.SameList(t, []string{card.Ticket()}, card.Action.UID.String()+":3")
	if first := page.All("button")[0]; first.Attr[0].Key != "disabled" {
		t.Errorf("Enter in the note would press %q", first.Text())
	}
}

func TestEachWarningIsShownAloneAndInBulk(t *testing.T) {
	for warning, change := range map[string]func(*actionlog.Card){
		"this cannot be undone. It sends mail.": func(c *actionlog.Card) { c.NoUndo = "It sends mail." },
		"The agent may have been misled.":       func(c *actionlog.Card) { c.Causes = []actionlog.Cause{{Label: models.Untrusted}} },
		"A person has edited this call.":        func(c *actionlog.Card) { c.Edited = true },
		"Why it waits: Past its budget.":        func(c *actionlog.Card) { c.OverBudget, c.Action.Reason = true, "Past its budget." },
		"is no longer there.":                   func(c *actionlog.Card) { c.Outdated, c.Changes[0].Gone = true, true },
		"Amount was 7 and is now 1": func(c *actionlog.Card) {
			c.Outdated, c.Changes[0].Fields[0].Moved, c.Changes[0].Fields[0].Was = true, true, new("7")
		},
	} {
		card := held(change)
		alone := vt.Render(vt.At("/"), t, CardPanel(card, false))
		inBulk := vt.Render(vt.At("/"), t, Bulk(Several{Cards: []Card{card, card}, Ticked: Card.Doubtful}))
		for _, page := range []vt.Node{alone, inBulk} {
			if text := page.Texts("body")[0]; !strings.Contains(strings.ReplaceAll(text, " ", ""), strings.ReplaceAll(warning, " ", "")) {
				t.Errorf("%q lacks %q", text, warning)
			}
		}
		if !card.Doubtful() {
			t.Errorf("in bulk, it is ticked despite %q", warning)
		}
	}
	if held(func(*actionlog.Card) {}).Doubtful() {
		t.Error("a plain write is doubtful")
	}
}

func TestAChangeShowsTheSidesThatItHas(t *testing.T) {
	for _, test := range []struct {
		change actionlog.RowChange
		want   []string
	}{
		{paying(catalog.Create, "", "2"), []string{"2"}},
		{paying(catalog.Update, "1", ""), []string{"1", "null"}},
		{paying(catalog.Delete, "1", ""), []string{"1"}},
		{paying(catalog.Update, "1", "1"), nil},
	} {
		expect.SameList(t, vt.Render(vt.At("/"), t, Effect(&actionlog.Card{Changes: []actionlog.RowChange{test.change}})).Texts("td"), test.want...)
	}
}

func TestChangesAreGroupedByTableAndOperation(t *testing.T) {
	create, update := paying(catalog.Create, "", "1"), paying(catalog.Update, "1", "2")
	var got []string
	for _, group := range groupChanges([]actionlog.RowChange{create, update, {Table: vendors, Op: catalog.Create}, create}) {
		got = append(got, group.pageKey()+" "+strconv.Itoa(len(group)))
	}
	expect.SameList(t, got, "create_bills 2", "update_bills 1", "create_vendors 1")
}

func TestSumsAreExact(t *testing.T) {
	for want, group := range map[string]changeGroup{
		"Amount totals 0.30.":                       {paying(catalog.Create, "", "0.1"), paying(catalog.Create, "", "0.20"), paying(catalog.Create, "", "")},
		"Amount totals 9,007,199,254,740,993.":      {paying(catalog.Delete, "9007199254740992", ""), paying(catalog.Delete, "1", "")},
		"Amount totals 6 before and -994.50 after.": {paying(catalog.Update, "5", "5"), paying(catalog.Update, "1", "-999.50")},
		"Amount totals 2.":                          {paying(catalog.Create, "", "NaN"), paying(catalog.Create, "", "2")},
	} {
		expect.SameList(t, group.sums(), want)
	}
	expect.SameList(t, changeGroup{paying(catalog.Update, "1", "1")}.sums())
}

func TestEveryRowOfALargeEffectCanBeReached(t *testing.T) {
	card := &actionlog.Card{}
	for i := range 2*pageRows + 1 {
		card.Changes = append(card.Changes, paying(catalog.Create, "", strconv.Itoa(i)))
	}
	for _, test := range []struct {
		from, first string
		rows        int
		links       []string
	}{
		{"", "0", 200, []string{"/?create_bills=200"}},
		{"200", "200", 200, []string{"/?create_bills=0", "/?create_bills=400"}},
		{"400", "400", 1, []string{"/?create_bills=200"}},
		{"9999", "400", 1, []string{"/?create_bills=200"}},
		{"-5", "0", 200, []string{"/?create_bills=200"}},
	} {
		page := vt.Render(vt.At("/?create_bills="+test.from), t, Effect(card))
		if cells := page.Texts("td"); cells[0] != test.first || len(cells) != test.rows {
			t.Errorf("from %q, it shows %d rows from %s", test.from, len(cells), cells[0])
		}
		expect.SameList(t, page.Attrs("a", "href"), test.links...)
		expect.SameList(t, page.Texts("p"), "Amount totals 80,200.")
	}
}

func TestAFactIsShownEvenIfItIsNotWhatItsLabelSays(t *testing.T) {
	const figures = `{"title":"Sales","columns":[{"name":"sum_amount","type":"decimal"}],"rows":[["1200.50"]]}`
	for _, test := range []struct{ label, text, tag, want string }{
		{actionlog.FiguresFact, figures, "td", "1,200.50"},
		{actionlog.FiguresFact, figures, "th", "Sum of amount"},
		{actionlog.FiguresFact, "pruned", "pre", "pruned"},
		{"Arguments", `{"title":"x"}`, "pre", `{ "title": "x" }`},
	} {
		card := &actionlog.Card{Facts: []actionlog.Fact{{Label: test.label, Text: test.text}}}
		expect.SameList(t, vt.Render(vt.At("/"), t, Effect(card)).Texts(test.tag), test.want)
	}
}

func TestTheOverviewRoundsHonestly(t *testing.T) {
	for _, test := range []struct {
		part, whole int
		want        string
	}{{0, 9, "0"}, {1, 1000, "1"}, {1, 3, "33"}, {2, 3, "67"}, {999, 1000, "99"}, {9, 9, "100"}} {
		expect.SameList(t, []string{*percent(test.part, test.whole)}, test.want)
	}
	expect.SameList(t, []string{rate(actionlog.Tally{}), shareOfCalls(1, actionlog.Tally{Unattended: 101})}, "–", "under 1% of calls")
	for seconds, want := range map[float64]string{0.1: "1 s", 59.5: "1 min", 61: "1 min 1 s", 3599.5: "1 h", 3601: "1 h 1 min", 90000: "25 h"} {
		expect.SameList(t, []string{strings.ReplaceAll(took(&seconds), "\u00a0", " ")}, want)
	}
}

func TestStepWords(t *testing.T) {
	expect.SameList(t, []string{StepWords("2"), StepWords("2.3.1"), StepWords("2.3.1.4.5")}, "Step 2", "Step 2, round 3, step 1", "Step 2, round 3, step 1, round 4, step 5")
}
