package gate_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/apps/importer"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/internal/tools/outbound"
	"remit/internal/work/browse"
	"remit/models"
)

const referring = `
tables: {orders: {label: [code]}, invoices: {columns: {order_uid: {type: reference, table: orders}}}}
roles: {approver: {grants: ["orders:*", "invoices:*", approvals:decide]}}`

func (s shop) refer(caller nodetest.Caller, order string) nodetest.Answer {
	return caller.Call("invoices_update", `{"uid": "<11>", "values": {"order_uid": %q}}`, order)
}

func (s shop) importInvoices(csv string) error {
	path := filepath.Join(s.T.TempDir(), "invoices.csv")
	s.Must(os.WriteFile(path, []byte(csv), 0o600))
	_, err := importer.Import(s.T.Context(), s.DB, s.Apps, audit.Actor{Person: s.Admin.Person},
		importer.Job{Path: path, App: s.Current().UID, Targets: []importer.Target{{Table: "invoices", Key: "number"}}})
	return err
}

func (s shop) latest() string { return s.Actions(actionlog.Query{})[0].UID.String() }

func TestReferencesToASource(t *testing.T) {
	t.Parallel()
	f := nodetest.Idle(t)
	for name, test := range map[string]func(*testing.T, shop){
		"checked, and shown by its label": func(t *testing.T, s shop) {
			s.refer(s.Trusted, nodetest.UIDs("<99>")).Want("invalid", "no row")
			card := s.Ada.Card(s.refer(s.Trusted, s.a).Ran())
			fields := card.Changes[0].Fields
			for _, field := range fields {
				expect.Same(t, field.AfterLabel == "A", field.Column.Name == "order_uid")
			}
			view := s.Admin.Access().View(s.Current().Table("invoices"))
			grid, err := s.Browse.Grid(t.Context(), view, browse.Selection{}, "", false)
			s.Must(err)
			expect.Same(t, grid.Labels[s.a], "A")
			order, err := s.Browse.Row(t.Context(), view.Access.View(s.Current().Table("orders")), s.a)
			s.Must(err)
			expect.Same(t, order.Related[0].Count, 1)
			file, err := os.Create(filepath.Join(t.TempDir(), "out.csv"))
			s.Must(err)
			defer file.Close()
			s.Must(s.Browse.Export(t.Context(), view, browse.Selection{}, false, file))
			written, err := os.ReadFile(file.Name())
			s.Must(err)
			expect.Contains(t, string(written), "vendor.name,order.code", "Acme,A", "Globex,")
			s.Must(s.Browse.Export(t.Context(), order.View, browse.Selection{}, false, file))
		},
		"no statement follows it": func(t *testing.T, s shop) {
			why := "orders is in the source " + s.source.Name
			for _, arguments := range []string{`{"filter": "order.code = 'A'"}`, `{"sort": "order.code"}`, `{"fields": ["order.code"]}`} {
				s.Trusted.Call("invoices_list", arguments).Want("invalid", why)
			}
			s.Trusted.Call("aggregateRecords", `{"table": "payments", "metrics": [{"op": "sum", "column": "invoice.order.total"}]}`).Want("invalid", why)
			if says := s.Bob.Call("invoices_list", `{"sort": "order.code"}`).Want("invalid").Says(); strings.Contains(says, s.source.Name) {
				t.Errorf("Bob may not read orders, and is told: %s", says)
			}
			s.Trusted.Call("findCapability", `{"query": "list invoices or orders", "limit": 10}`).Want("executed", "order_uid cannot be followed", "in the source "+s.source.Name)
			expect.Contains(t, s.Trusted.Rights().Tools().Get("runQuery").Description, "One query reads one database", s.source.Name+": orders")
			file, err := appfile.Parse([]byte(s.File(`roles: {reader: {rows: {invoices: "order.code = 'A'"}}}`)))
			s.Must(err)
			_, err = s.Apps.Apply(t.Context(), audit.Actor{}, file.App, apps.Options{})
			expect.Contains(t, err.Error(), why)
		},
		"a delete or an undo leaves none dangling": func(t *testing.T, s shop) {
			for _, strategy := range []string{"restrict", "cascade", "nullify"} {
				created := s.Trusted.Call("orders_create", `{"values": {"code": "C"}}`)
				uid := created.At("row.uid")
				referred := s.refer(s.Trusted, uid).Ran()
				s.Trusted.Call("orders_delete", `{"uid": %q, "deleteStrategy": %q}`, uid, strategy).Want("conflict", "1 row of invoices", "Remit's own database", s.source.Name)
				s.Admin.Undo(created.Ran()).Want("conflict", "referred to by rows of invoices")
				s.Admin.Undo(referred).Ran()
				unreferred := s.latest()
				deleted := s.Trusted.Call("orders_delete", `{"uid": %q, "deleteStrategy": %q}`, uid, strategy).Ran()
				s.Admin.Undo(unreferred).Want("conflict", "deleted")
				s.Admin.Undo(deleted).Ran()
				s.Admin.Undo(created.Ran()).Ran()
			}
			expect.Same(t, s.orders(), "A 10, B 20")
		},
		"an import names its rows": func(t *testing.T, s shop) {
			expect.Contains(t, s.importInvoices("number,order\nA-1,a\nN,Z\n").Error(), `no row of orders has the code "Z"`)
			s.Must(s.importInvoices("number,order\nA-1,a\nN,B\nM,\n"))
			expect.Same(t, s.SQL("SELECT order_uid FROM invoices WHERE number = 'A-1'"), s.a)
			b := s.SQL("SELECT order_uid FROM invoices WHERE number = 'N'")
			s.Must(s.importInvoices("number,order_uid\nA-1," + b + "\n"))
			s.Admin.Undo(s.latest()).Ran()
			s.Must(s.importInvoices("number,order_uid\nA-1," + b + "\n"))
			s.source.Exec("DELETE FROM orders WHERE code = 'A'")
			s.Admin.Undo(s.latest()).Want("conflict", "since been deleted")
		},
		"rules, lists and playbooks look there": func(t *testing.T, s shop) {
			s.source.Exec("INSERT INTO orders (code) VALUES ('no@example.com'), ('+15550100100')")
			s.Amend(`{outbound: {exclude_recipients_in: [orders.code]}, rules: {small: {table: invoices, when: "new.order.total < 15", approvers: [approver]}},
				playbooks: {p: {agent: trusted, trigger: {type: user_triggered, collection: invoices}, steps: [{tool: vendors_create, values: {name: "{{ trigger.record.order.code }}"}}]}}}`)
			s.Trusted.Call("send_email", `{"to": "no@example.com", "subject": "S", "body": "B"}`).Want("forbidden")
			s.Ada.Approve(s.refer(s.Trusted, s.a).Held()).Ran()
			_, err := s.Playbooks.Start(t.Context(), s.Admin.Access(), "p", nodetest.UIDs("<11>"))
			s.Must(err)
			s.Must(s.Playbooks.Drain(t.Context()))
			expect.Same(t, s.SQL("SELECT count(*) FROM vendors WHERE name = 'A'"), "1")

			s.Amend(`{outbound: {exclude_recipients_in: []}, graduations: [{tool: send_sms, opted_in: orders.code}]}`)
			s.Trusted.Call("send_sms", `{"to": "+15550100100", "body": "B"}`).Want("running")
			s.Trusted.Call("send_sms", `{"to": "+15550100101", "body": "B"}`).Held()
		},
		"tasks in a source": func(t *testing.T, s shop) {
			s.source.Exec("CREATE TABLE tasks (id serial PRIMARY KEY, title text, description text, assignee text, due_date date)")
			s.Amend("tables: {tasks: {source: " + s.source.Name + ", attach: public.tasks}}")
			uid := s.Trusted.Call("create_task", `{"title": "T"}`).At("task_uid")
			expect.Same(t, s.source.Value("SELECT title FROM tasks"), "T")
			s.Admin.Call("tasks_get", `{"uid": %q}`, uid).Ran()
		},
		"all else works while it is down": func(t *testing.T, s shop) {
			since := time.Now()
			s.Amend(`{roles: {approver: {rows: {orders: "total < 100"}}}, outbound: {exclude_recipients_in: [orders.code]}}`)
			s.set(s.Trusted, 11).Ran()
			s.refer(s.Trusted, s.a).Ran()
			there, here := s.set(s.Careful, 12).Held(), s.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"amount": 1}}`).Held()
			mend := s.source.Down()

			card := s.Admin.Card(there)
			expect.Same(t, [3]any{card.Silent, len(card.Changes), card.MayApprove()}, [3]any{s.source.Name, 1, false})
			card = s.Ada.Card(there)
			expect.Same(t, [3]any{card.Silent, len(card.Changes), card.Action.Arguments}, [3]any{s.source.Name, 0, ""})
			line, err := s.Log.Line(t.Context(), s.Action(there), s.Ada.Access())
			headline := line.Headline
			s.Must(err)
			expect.Same(t, headline, "call orders_update")
			expect.Same(t, s.Ada.Card(here).MayApprove(), true)
			_, err = s.Browse.Row(t.Context(), s.Admin.Access().View(s.Current().Table("invoices")), nodetest.UIDs("<11>"))
			s.Must(err)
			s.Trusted.Call("create_task", `{"title": "T"}`).Ran()
			s.Trusted.Call("send_email", `{"to": "a@example.com", "subject": "S", "body": "B"}`).Want("unavailable")
			preview, err := s.Rewinds.Preview(t.Context(), s.Admin.Access(), "trusted", since)
			s.Must(err)
			expect.Same(t, preview.Undone, 2)

			s.Amend(`rules: {two: {table: invoices, when: "new.order.total < 15", approvers: [approver], approvals: 2}}`)
			s.Ada.Approve(here).Want("unavailable")
			mend()
			s.Ada.Approve(here)
			expect.Same(t, s.status(here), models.Pending)
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, newShop(t, f, referring)) })
	}
}

func TestWritesInDoubt(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.Idle(t), `webhooks: {all: {url: "https://hooks.example/", secret: hook, events: [action.settled]}}`)
	done := s.set(s.Trusted, 11).Ran()
	s.WantValue("0", "SELECT count(*) FROM remit.deliveries")
	held, atHome := s.Careful.Call("orders_create", `{"values": {"code": "C"}}`).Held(), s.Careful.Call("vendors_create", `{"values": {"name": "V"}}`).Held()
	mend := s.failAtHome()
	begun := s.Admin.Undo(done).Want("running").ActionUID
	mend()
	card := s.Admin.Card(begun)
	expect.Same(t, [2]any{card.Undoable, card.Action.Result}, [2]any{false, ""})

	s.Exec(actionlog.RestoredSQL)
	s.Must(s.Gate.SettleAttempts(t.Context()))
	expect.Same(t, s.source.Value("SELECT count(*) FROM remit_link.receipts WHERE written"), "2")
	expect.Same(t, [3]models.Status{s.status(held), s.status(begun), s.status(atHome)}, [3]models.Status{models.Unknown, models.Unknown, models.Pending})
	s.WantValue("2", "SELECT count(*) FROM remit.deliveries")
	s.Ada.Approve(held).Want("conflict")
	s.Must(s.Chain.Extend(t.Context()))

	for _, action := range []string{held, begun} {
		s.Must(s.Outbound.Choose(t.Context(), s.Admin.Access(), s.Action(action).UID, outbound.Arrived))
	}
	expect.Same(t, s.status(done), models.Undone)
	expect.Same(t, s.Admin.Card(held).Undoable, false)
	s.Admin.Undo(held).Want("conflict")
	s.Admin.Undo(begun).Ran()
	expect.Same(t, s.orders(), "A 11, B 20")
	s.Must(s.Chain.Extend(t.Context()))
	verdict, err := s.Chain.Verify(t.Context())
	s.Must(err)
	expect.Same(t, len(verdict.Breaks), 0)
}
