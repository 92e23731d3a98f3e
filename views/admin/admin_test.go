package admin

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/models"
	"remit/views/ui"
	vt "remit/views/viewtest"
)

func TestAToolsChangeIsMarkedByWholeWords(t *testing.T) {
	for _, test := range []struct{ text, other, want string }{
		{"find an issue", "find an issue", "find an issue[]"},
		{"find all issues now", "find an issue now", "find [all issues ]now"},
		{"find and mail issues", "find issues", "find [and mail ]issues"},
		{"find issues", "find and mail issues", "find []issues"},
		{"a a a", "a a", "a [a ]a"},
		{"new", "", "[new]"},
	} {
		got := diffWords(test.text, test.other)
		expect.SameList(t, []string{got.head + "[" + got.differs + "]" + got.tail}, test.want)
	}
}

func TestWhatOnlyAModelWouldReadIsSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"naïve 日本語 🙂\n\tok": "naïve 日本語 🙂\n\tok",
		"a\u200bb":          "a‹U+200B›b",
		"\u202eevil":        "‹U+202E›evil",
		"\U000e0041":        "‹U+E0041›",
		"\x1b[2J":           "‹U+001B›[2J",
	} {
		expect.SameList(t, []string{showInvisible(text)}, want)
	}
}

func TestAConfirmationSendsItsFormAgainWithOnlyItsOwnDigest(t *testing.T) {
	change := Confirmation{Action: "/drop", Sent: url.Values{"roles": {"a", vt.Markup}, "seal": {"earlier"}}, Digest: "shown"}
	for name, test := range map[string]struct {
		page    vt.Node
		digests []string
	}{
		"a plain change":         {vt.Render(vt.At("/"), t, Confirm(change)), []string{"shown"}},
		"of attached tables":     {vt.Render(vt.At("/"), t, ReviewAttached(AttachedChange{Confirmation: change})), []string{"shown"}},
		"a privilege is missing": {vt.Render(vt.At("/"), t, ReviewAttached(AttachedChange{Confirmation: change, Missing: []string{"GRANT"}})), nil},
	} {
		t.Run(name, func(t *testing.T) {
			expect.SameList(t, test.page.Attrs("input", "value"), "a", vt.Markup)
			expect.SameList(t, test.page.Attrs("button", "value"), test.digests...)
		})
	}
}

// Saving the editor revokes whatever it has no ticked box for.
func TestTheRoleEditorHasABoxForEveryKindOfGrant(t *testing.T) {
	app := &catalog.App{
		Slug: "books", Tables: []*catalog.Table{{ID: 10, Name: "bills", Locks: []catalog.Op{catalog.Delete}}},
		Agents: []*catalog.Agent{{Name: "bot"}}, Endpoints: []*catalog.Endpoint{{Name: "pay", Action: "bills:pay"}},
	}
	held := []string{"bills:list", "bills:delete", "bills:pay", "agents:bot", "approvals:decide", "tools:*", "tools:send_email", "tracker:*"}
	servers := []ServerGrants{{Server: "tracker", Options: ui.Options("tracker:*", "tracker:search")}}
	ctx := ui.WithFrame(t.Context(), vt.Frame(app, "/", true))
	page := vt.Render(ctx, t, RoleEditor("clerk", ui.Form{Values: url.Values{"grants": held}}, Matrix{Tables: app.Tables}, servers, Impact{}))
	expect.SameList(t, slices.Sorted(slices.Values(page.Marked("input", "checked", "value"))), slices.Sorted(slices.Values(held))...)
}

func TestWaysToSignIn(t *testing.T) {
	for _, test := range []struct {
		person         models.Person
		provider, want string
	}{
		{models.Person{PasswordHash: "x", Disabled: true}, "Okta", "nothing"},
		{models.Person{PasswordHash: "x"}, "", "a password"},
		{models.Person{}, "", "a link to choose a password"},
		{models.Person{PasswordHash: "x"}, "Okta", "Okta or a password"},
		{models.Person{}, "Okta", "Okta, with no password"},
	} {
		expect.SameList(t, []string{waysIn(&test.person, test.provider)}, test.want)
	}
}

func TestTriggersInWords(t *testing.T) {
	for want, trigger := range map[string]catalog.Trigger{
		"Mondays at 09:00":                       {Type: catalog.Schedule, Cron: "0 9 * * 1"},
		"On any change in bills":                 {Type: catalog.DataChange, Collection: "bills"},
		"On any change in bills, where due < 10": {Type: catalog.DataChange, Collection: "bills", Where: "due < 10"},
		"By a button":                            {Type: catalog.UserTriggered},
		"By a button on bills":                   {Type: catalog.UserTriggered, Collection: "bills"},
	} {
		expect.SameList(t, []string{triggerWords(trigger)}, want)
	}
}

func TestALongRewindReportSaysThatItIsCut(t *testing.T) {
	for conflicts, cut := range map[int]bool{maxListed: false, maxListed + 1: true} {
		page := vt.Render(vt.At("/"), t, rewindLists(&models.RewindReport{Conflicts: make([]models.RewindConflict, conflicts)}))
		if rows := len(page.All("a")); rows != maxListed || strings.Contains(page.Text(), "The API gives them all") != cut {
			t.Errorf("of %d conflicts it lists %d", conflicts, rows)
		}
	}
}
