package agents_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"remit/web/webtest"
)

const payFile = `
app: pay
tables:
  vendors:
    columns: {name: text, iban: text, last_seen: {type: timestamp VOLATILE}}
  invoices:
    columns:
      number: text
      amount: decimal
      status: {type: enum, values: [open, paid], default: open}
      terms: json
      due: date
      vendor_uid: {type: reference, table: vendors}
  payments:
    columns: {amount: decimal, iban: text, memo: text}
  notes:
    locks: [delete]
    columns: {text: text, iban: text}
roles:
  clerk: {grants: ["vendors:*", "invoices:*", "payments:*", "notes:*", invoices:pay, tools:update_records]}
  blind:
    grants: [approvals:decide, vendors:list, invoices:list, payments:list, notes:list]
    redact: {vendors: [iban]}
  narrow:
    grants: [approvals:decide, vendors:list, invoices:list]
    rows: {vendors: "name = 'Other'"}
agents:
  clerk: {roles: [clerk]}
  spender: {roles: [clerk], budgets: [{sum: payments.amount, max: 10, per: day}]}
members:
  blind@example.com: {roles: [blind]}
  narrow@example.com: {roles: [narrow]}
endpoints:
  pay:
    action: invoices:pay
    input: {invoice_uid: {type: reference, table: invoices}, memo: text, part: decimal}
    expose: {tool: pay, description: Pay an invoice.}
    script: |
      def handle(input):
          invoice = db.get("invoices", input["invoice_uid"])
          vendor = db.get("vendors", invoice["vendor_uid"])
          db.create("payments", {"amount": input["part"] or invoice["amount"], "iban": vendor["iban"], "memo": input["memo"]})
          return {}
`

// till is an app in which a script pays an invoice of 100 to its vendor's IBAN.
type till struct {
	*webtest.Site
	admin, clerk    *webtest.Client
	invoice, vendor string
}

func openTill(t *testing.T, volatile string) *till {
	t.Parallel()
	s := &till{Site: webtest.New(t)}
	s.Apply(strings.Replace(payFile, " VOLATILE", volatile, 1))
	s.admin, s.clerk = s.Admin("pay"), s.Agent("pay", "clerk")
	s.Exec(`WITH v AS (INSERT INTO app_pay.vendors (name, iban, last_seen) VALUES ('Acme', 'DE-SHOWN', '2026-01-01 10:00:00.5+00') RETURNING uid)
		INSERT INTO app_pay.invoices (number, amount, terms, due, vendor_uid) SELECT 'I-1', 100.00, '{"b": 1, "a": [2.50]}', '2026-02-01', uid FROM v`)
	s.invoice, s.vendor = s.Value("SELECT uid FROM app_pay.invoices"), s.Value("SELECT uid FROM app_pay.vendors")
	return s
}

func (s *till) pay(more string) string {
	return fmt.Sprintf(`{"invoice_uid": %q, %s}`, s.invoice, more)
}

func (s *till) approveWith(uid, arguments string) *webtest.Response {
	return s.admin.Decide("approve", uid, `{"arguments": `+arguments+`}`)
}

const paid = "SELECT string_agg(concat_ws(' ', amount, iban, memo), '; ') FROM app_pay.payments"

func TestAnEditCommitsOnlyWhatWasShownOrTyped(t *testing.T) {
	const both = "UPDATE app_pay.invoices SET amount = 99000; UPDATE app_pay.vendors SET iban = 'XX-UNSEEN'"
	for name, c := range map[string]struct{ meanwhile, edit, want string }{
		"nothing has changed":          {"", `"memo": "rent"`, "100.00 DE-SHOWN rent"},
		"a typed amount":               {"", `"memo": "rnet", "part": 40`, "40 DE-SHOWN rnet"},
		"both rows have changed":       {both, `"memo": "rent"`, "NULL"},
		"the account is gone":          {"UPDATE app_pay.vendors SET iban = NULL", `"memo": "rent"`, "NULL"},
		"the memo spells the new sum":  {"UPDATE app_pay.invoices SET amount = 99000", `"memo": "99000"`, "NULL"},
		"the memo spells the new iban": {"UPDATE app_pay.vendors SET iban = 'rent'", `"memo": "rent"`, "NULL"},
	} {
		t.Run(name, func(t *testing.T) {
			s := openTill(t, "")
			held := s.clerk.Call("pay", s.pay(`"memo": "rnet"`)).Want(202).UID()
			s.Exec(c.meanwhile)
			answer := s.approveWith(held, s.pay(c.edit))
			s.WantValue(c.want, paid)
			if c.want == "NULL" {
				answer.Want(409, `"stale"`, `"revision":2`)
			}
		})
	}
}

func TestAnEditOnThePageOrOfAnotherStepCommitsNothingUnseen(t *testing.T) {
	s := openTill(t, "")
	steps := func(text string) string {
		return fmt.Sprintf(`{"steps": [{"tool": "notes_create", "arguments": {"values": {"text": %q}}}, {"tool": "pay", "arguments": %s}]}`, text, s.pay(`"memo": "m"`))
	}
	alone, together := s.clerk.Call("pay", s.pay(`"memo": "rnet"`)).UID(), s.clerk.Call("applyChanges", steps("tpyo")).Want(202).UID()
	form := s.SignIn("admin@example.com").Get("/autopilot/actions/" + alone + "/edit")
	s.Exec("UPDATE app_pay.invoices SET amount = 99000; UPDATE app_pay.vendors SET iban = 'XX-UNSEEN'")

	form.Press("Approve", "memo", "rent").Want(409, "99,000", "XX-UNSEEN")
	s.approveWith(together, steps("typo")).Want(409, `"stale"`)
	s.WantValue("NULL", paid)

	s.admin.Decide("approve", together, `{"revision": 2, "arguments": `+steps("typed")+`}`).Want(200)
	s.WantValue("99000 XX-UNSEEN m", paid)
	s.WantValue("typed", "SELECT text FROM app_pay.notes")
}

func TestAnApprovalRestsOnEveryValueOfItsRows(t *testing.T) {
	s := openTill(t, "")
	held := s.clerk.Call("invoices_update", `{"uid": %q, "values": {"status": "paid"}}`, s.invoice).Want(202).UID()
	s.admin.Action(held).Want(200).Lacks("changed_since", "outdated")
	s.Exec("UPDATE app_pay.invoices SET amount = 70000")

	card := s.admin.Action(held)
	webtest.SameList(t, []string{card.Text("action.changes.0.before.amount"), card.Text("action.changes.0.after.amount"), card.At("action.changes.0.changed_since").String()},
		"70000", "70000", `{"amount":100.00}`)
	s.SignIn("admin@example.com").Get("/autopilot/actions/"+held).Want(200, "Amount was 100.00 and is now 70,000", "Approving now writes nothing")
	webtest.Same(t, s.admin.Action(held).Text("action.revision"), "1")

	s.admin.Decide("approve", held, "").Want(409, `"stale"`)
	s.WantValue("open", "SELECT status FROM app_pay.invoices")
	s.admin.Action(held).Lacks("changed_since")
	s.admin.Decide("approve", held, `{"revision": 2}`).Want(200)
}

func TestAVolatileColumnCountsOnlyWhereTheCallUsesIt(t *testing.T) {
	s := openTill(t, ", volatile: true")
	calls := map[string]int{
		fmt.Sprintf(`{"uid": %q, "values": {"name": "Acme Ltd"}}`, s.vendor):                  200,
		fmt.Sprintf(`{"uid": %q, "values": {"last_seen": "2020-01-01T00:00:00Z"}}`, s.vendor): 409,
		`{"filter": "last_seen > '2020-01-01'", "values": {"iban": "NEW"}}`:                   409,
	}
	for arguments, want := range calls {
		held := s.clerk.Call("vendors_update", arguments).Want(202).UID()
		s.Exec("UPDATE app_pay.vendors SET last_seen = clock_timestamp()")
		webtest.Same(t, s.admin.Action(held).Text("action.outdated") == "true", want == 409)
		s.admin.Decide("approve", held, "").Want(want)
	}
}

func TestAChangeThatIsHiddenFromTheDeciderIsNotToldToThem(t *testing.T) {
	s := openTill(t, "")
	held := s.clerk.Call("vendors_update", `{"uid": %q, "values": {"name": "Acme Ltd"}}`, s.vendor).UID()
	s.Exec("UPDATE app_pay.vendors SET iban = 'MARKER'")
	blind := s.Member("pay", "blind@example.com")
	blind.Action(held).Want(200).Lacks("MARKER", "iban", "outdated")
	blind.Decide("approve", held, "").Want(200).Lacks("MARKER")
}

func TestEachEditIsLoggedWithItsEditor(t *testing.T) {
	s := openTill(t, "")
	held := s.clerk.Call("payments_create", `{"values": {"amount": 20}}`).UID()
	s.Member("pay", "blind@example.com")
	s.SignIn("blind@example.com").Get("/autopilot/actions/"+held+"/edit").Press("Preview", "values.amount", "20000").Want(200)
	s.SignIn("admin@example.com").Get("/autopilot/actions/"+held).Want(200, "blind@example.com edited this call", "values.amount: 20 → 20000")

	s.admin.Decide("approve", held, `{"revision": 2, "arguments": {"values": {"amount": 20000, "memo": "ok"}}}`).Want(200)
	done := s.admin.Action(held)
	webtest.SameList(t, []string{done.Text("action.edits.0.by"), done.Text("action.edits.1.by"), done.Text("action.edits.1.lines.0")},
		"blind@example.com", "admin@example.com", `values.memo: not set → "ok"`)
	s.WantValue("blind@example.com browser, admin@example.com rest",
		"SELECT string_agg(person || ' ' || via, ', ' ORDER BY uid) FROM remit.actions WHERE tool = 'admin.action.edit' AND arguments LIKE '%' || $1 || '%'", held)
}

func TestDecidingSeveralKeepsItsFilterAndTicks(t *testing.T) {
	s := openTill(t, "")
	stale := s.clerk.Call("invoices_update", `{"uid": %q, "values": {"status": "paid"}}`, s.invoice).UID()
	unticked := s.clerk.Call("payments_create", `{"values": {"memo": "unticked"}}`).UID()
	s.clerk.Call("payments_create", `{"values": {"memo": "fine"}}`)
	s.Agent("pay", "spender").Call("payments_create", `{"values": {"memo": "another agent's"}}`).Want(202)
	page := s.SignIn("admin@example.com").Get("/autopilot/bulk?agent=clerk")
	s.Exec("UPDATE app_pay.invoices SET amount = 70000")

	page.Press("Approve the ticked", "action", "-"+unticked+":1").Want(409, "1 action approved", "Not approved: update invoice I-1", "unticked").
		Lacks("another agent").Holds("action", "")
	s.WantValue("fine", paid)
	webtest.Same(t, s.admin.Action(stale).Text("action.status"), "pending")
}

func TestDecidingSeveralWarnsAsACardDoes(t *testing.T) {
	s := openTill(t, "")
	plain := s.clerk.Call("payments_create", `{"values": {"amount": 1}}`).UID()
	s.Agent("pay", "spender").Call("payments_create", `{"values": {"amount": 50}}`).Want(202)
	s.clerk.Call("notes_create", `{"values": {"text": "for good"}}`).Want(202)
	edited := s.clerk.Call("payments_create", `{"values": {"amount": 2}}`).UID()
	browser := s.SignIn("admin@example.com")
	browser.Get("/autopilot/actions/"+edited+"/edit").Press("Preview", "values.amount", "3")

	browser.Get("/autopilot/bulk").Want(200, "40 too much", "this cannot be undone", "edited this call").Holds("action", plain+":1")
}

func TestArgumentsAreHiddenByWhatTheyNamed(t *testing.T) {
	s := openTill(t, "")
	s.Exec("UPDATE app_pay.vendors SET iban = 'MARKER'")
	blind := s.Member("pay", "blind@example.com")
	rename := `{"filter": "name = 'Acme' AND\niban = 'MARKER'", "values": {"name": "Acme"}}`
	var uids []string
	for _, call := range [][2]string{
		{"vendors_update", rename},
		{"invoices_update", `{"filter": "amount > 0 AND\tvendor.iban = 'MARKER'", "values": {"status": "paid"}}`},
		{"update_records", `{"collection": "vendors", "filter": "true AND\niban = 'MARKER'", "set": {"name": "Acme"}}`},
		{"applyChanges", `{"steps": [{"tool": "updateRecord", "arguments": {"table": "vendors", "uid": "` + s.vendor + `", "values": "{\"\\u0069ban\": \"MARKER\"}"}}]}`},
	} {
		uids = append(uids, s.clerk.Call(call[0], call[1]).Want(202).UID())
	}
	s.admin.Decide("approve", uids[0], "").Want(200)
	look := func() {
		t.Helper()
		for _, uid := range uids {
			blind.Action(uid).Want(200).Lacks("MARKER")
			s.SignIn("blind@example.com").Get("/autopilot/actions/" + uid).Want(200).Lacks("MARKER")
		}
	}
	look()
	s.Apply(strings.NewReplacer(" VOLATILE", "", "name: text, iban: text", "name: text, account: {type: text, renamed_from: iban}", "vendors: [iban]", "vendors: [account]").Replace(payFile))
	look()

	// A column of another table that has the same name hides nothing, and nor does the word.
	harmless := s.clerk.Call("notes_create", `{"values": {"text": "the account is missing", "iban": "none"}}`).UID()
	webtest.Same(t, blind.Action(harmless).Text("action.arguments.values.iban"), "none")
}

func TestAFilterIsNoWayToAHiddenRowOrColumn(t *testing.T) {
	s := openTill(t, "")
	held := s.clerk.Call("update_records", `{"collection": "invoices", "filter": "vendor.name = 'Acme'", "set": {"status": "paid"}}`).UID()
	narrow := s.Member("pay", "narrow@example.com")
	narrow.Action(held).Want(200, "I-1").Lacks("Acme")
	narrow.Action(s.clerk.Call("vendors_update", `{"filter": "name = 'Acme' AND false", "values": {"name": "x"}}`).UID()).Want(200).Lacks("Acme")

	blind := s.Member("pay", "blind@example.com")
	for _, guess := range []string{"DE-SHOWN", "wrong"} {
		blind.Decide("approve", held, `{"arguments": {"collection": "invoices", "filter": "true AND\nvendor.iban = '`+guess+`'", "set": {"status": "paid"}}}`).Want(403)
	}
	s.WantValue("open", "SELECT status FROM app_pay.invoices")
}

func TestAListOfActionsStaysSmall(t *testing.T) {
	s := openTill(t, "")
	s.Exec("INSERT INTO app_pay.payments (amount, memo) SELECT n, repeat('x', 300) FROM generate_series(1, 1480) n")
	uid := s.clerk.Call("payments_update", `{"filter": "amount > 0", "values": {"iban": "A"}}`).Want(202).UID()
	for _, status := range []string{"pending", "executed"} {
		list := s.admin.Do(http.MethodGet, "/api/apps/pay/actions?tool=payments_update", "").Want(200)
		webtest.Same(t, len(list.Body) < 32<<10, true)
		webtest.SameList(t, []string{list.Text("actions.0.status"), list.Text("actions.0.cut.0"), list.Text("actions.0.row_count")}, status, "changes", "1480")
		webtest.Same(t, len(s.admin.Action(uid).Lacks(`"cut"`).At("action.changes").Items), 1480)
		s.admin.Decide("approve", uid, "")
	}
}

func TestALargeEffectComesInPages(t *testing.T) {
	s := openTill(t, "")
	s.Exec("INSERT INTO app_pay.payments (amount, memo) SELECT n, repeat('x', 100000) FROM generate_series(1, 60) n")
	uid := s.clerk.Call("payments_update", `{"filter": "amount > 0", "values": {"iban": "A"}}`).UID()
	s.admin.Decide("approve", uid, "").Want(200)

	first := s.admin.Action(uid).Want(200, `"cut":["changes"]`, "update 60 payments")
	rest := s.admin.Action(uid + "?cursor=" + first.Text("next_cursor")).Want(200).Lacks("next_cursor")
	seen := map[string]bool{}
	for _, change := range append(first.At("action.changes").Items, rest.At("action.changes").Items...) {
		seen[change.Get("uid").Text] = true
	}
	webtest.Same(t, len(seen), 60)
	webtest.Same(t, len(first.At("action.changes").Items)+len(rest.At("action.changes").Items), 60)
}

func TestAnOverdueActionIsExpiredWhenItIsRead(t *testing.T) {
	s := openTill(t, "")
	held := s.clerk.Call("payments_create", `{"values": {"amount": 1}}`).UID()
	s.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid = $1", held)
	action, err := s.Log.Get(t.Context(), held)
	s.Must(err)
	webtest.Same(t, string(action.Status), "expired")
}
