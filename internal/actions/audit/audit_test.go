package audit

import (
	"strings"
	"testing"

	"remit/internal/platform/expect"
	"remit/models"
)

func TestAnEntrySaysWhoMadeAChangeAndHow(t *testing.T) {
	ada := &models.Person{UID: models.NewUID(), Email: "ada@example.com"}
	for _, c := range []struct {
		actor  Actor
		person string
		via    models.Via
		reason string
	}{
		{Actor{}, "", models.ViaCommand, "command line"},
		{Actor{Person: ada}, ada.Email, models.ViaBrowser, "browser"},
		{Actor{Person: ada, Via: models.ViaREST}, ada.Email, models.ViaREST, "API"},
		{Actor{Itself: true}, "Remit", "remit", "Remit itself"},
		{Actor{Itself: true, Why: "For the first task."}, "Remit", "remit", "first task"},
	} {
		action := Action(c.actor, Entry{Act: "key.create"})
		expect.Same(t, action.Tool+" "+string(action.Status), "admin.key.create executed")
		expect.Same(t, action.Person, c.person)
		expect.Same(t, action.PersonUID != nil, c.actor.Person != nil)
		expect.Same(t, action.Via, c.via)
		expect.Contains(t, action.Reason, c.reason)
	}
}

func TestDetailsAreReadOnlyFromAnAdminsEntry(t *testing.T) {
	lines := []string{`drop "a\b"`, "add <b>"}
	made := Action(Actor{}, Entry{Act: "app.change", Summary: "\x00" + strings.Repeat("x", 300), Details: lines})
	expect.Same(t, made.Summary, "\uFFFD"+strings.Repeat("x", 199)+"…")
	for kind, want := range map[models.Kind]bool{models.KindAdmin: true, models.KindImport: true, models.KindRemote: false, "": false} {
		action := *made
		action.Kind = kind
		details, found := Details(&action)
		if expect.Same(t, found, want); found {
			expect.SameList(t, details, lines...)
		}
	}
}

func TestAnImportKeepsTheUIDUnderWhichItsRowsWereJournaled(t *testing.T) {
	uid := models.NewUID()
	imported := Action(Actor{}, Entry{Act: "import", Kind: models.KindImport, UID: uid, Rows: 7})
	expect.Same(t, imported.UID, uid)
	expect.Same(t, imported.RowCount, 7)
	expect.Same(t, Action(Actor{}, Entry{}).UID.Version(), 7)
}
