package peopleapi

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/fault"
	"remit/models"
)

func TestAChangeHasOnlyTheSidesThatExist(t *testing.T) {
	fields := []actionlog.FieldChange{
		{Column: &catalog.Column{Name: "n", Type: catalog.TypeInteger}, Before: new("9007199254740993"), After: new("2")},
		{Column: &catalog.Column{Name: "note", Type: catalog.TypeText}, After: new(`a "b"`), Moved: true, Was: new("old")},
	}
	const before, after = `{"n":9007199254740993,"note":null}`, `{"n":2,"note":"a \"b\""}`
	for op, want := range map[catalog.Op][]string{catalog.Create: {"", after}, catalog.Update: {before, after}, catalog.Delete: {before, ""}} {
		got := actionOf(&actionlog.Card{Changes: []actionlog.RowChange{{Table: &catalog.Table{}, Op: op, Fields: fields}}}).Changes[0]
		ht.Same(t, []string{string(got.Before), string(got.After)}, want)
		ht.Same(t, string(got.Was), `{"note":"old"}`)
	}
}

func TestAnActionsJSON(t *testing.T) {
	at := time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	text, err := json.Marshal(actionOf(&actionlog.Card{Action: models.Action{CreatedAt: at, DecidedAt: &at}}))
	ht.Same(t, err, nil)
	for _, want := range []string{`"agent":null`, `"arguments":null`, `"changes":[]`, `"created_at":"2026-03-01T11:00:00Z"`, `"decided_at":"2026-03-01T11:00:00Z"`} {
		if !strings.Contains(string(text), want) {
			t.Errorf("%s lacks %s", text, want)
		}
	}
}

func TestUndoable(t *testing.T) {
	for _, test := range []struct {
		card actionlog.Card
		want bool
	}{
		{actionlog.Card{Action: models.Action{Status: models.Pending}}, true},
		{actionlog.Card{Action: models.Action{Status: models.Pending}, NoUndo: "It sends mail."}, false},
		{actionlog.Card{Action: models.Action{Status: models.Executed}, Undoable: true}, true},
		{actionlog.Card{Action: models.Action{Status: models.Executed}}, false},
	} {
		ht.Same(t, actionOf(&test.card).Undoable, test.want)
	}
}

func TestAListCutsLongPartsAndSaysWhich(t *testing.T) {
	bytes := func(n int) json.RawMessage { return make([]byte, n) }
	half := change{After: bytes(maxListed / 2)}
	for name, test := range map[string]struct {
		whole                     action
		changes, facts, arguments int
		cut                       []string
	}{
		"just within":           {action{Changes: []change{half, half}, Arguments: bytes(maxListed)}, 2, 0, maxListed, nil},
		"one change too many":   {action{Changes: []change{half, half, {Was: bytes(1)}}}, 2, 0, 0, []string{"changes"}},
		"changes that were cut": {action{Changes: []change{half, half, half}, Cut: []string{"changes"}}, 2, 0, 0, []string{"changes"}},
		"a long fact":           {action{Facts: []fact{{Label: "To", Text: "a"}, {Label: "Message", Text: string(bytes(maxListed))}}}, 0, 1, 0, []string{"facts"}},
		"arguments and an edit": {action{Arguments: bytes(maxListed), OriginalArguments: bytes(1)}, 0, 0, 0, []string{"arguments"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := test.whole.shortened()
			ht.Same(t, []int{len(got.Changes), len(got.Facts), len(got.Arguments)}, []int{test.changes, test.facts, test.arguments})
			ht.Same(t, got.Cut, test.cut)
		})
	}
}

func TestABadLimitIsRefused(t *testing.T) {
	for _, limit := range []string{"0", "-1", "1001", "ten"} {
		if err := (Handler{}).List(ht.Get("/?limit=" + limit)); fault.From(err).Fields["limit"] == "" {
			t.Errorf("limit=%s gives %v", limit, err)
		}
	}
}

func TestTheStatusOfARewind(t *testing.T) {
	for _, test := range []struct {
		report models.RewindReport
		status int
		ok     string
	}{
		{models.RewindReport{DryRun: true}, 200, "true"},
		{models.RewindReport{Status: models.Working}, 202, "false"},
		{models.RewindReport{Status: models.Completed}, 200, "true"},
		{models.RewindReport{Status: models.Broken}, 200, "false"},
	} {
		c := ht.Get("/")
		ht.Same(t, answerRewind(c, &test.report, nil), nil)
		if answer := ht.Answer(c); answer.Code != test.status || !strings.HasPrefix(answer.Body.String(), `{"ok":`+test.ok) {
			t.Errorf("%d %s", answer.Code, answer.Body)
		}
	}
}
