// Package pages uses the pages as a person with no JavaScript would.
package pages

import (
	"net/url"
	"testing"

	"remit/internal/node/core"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

const booksFile = `
app: books
name: Books
timezone: Europe/Berlin
tables:
  vendors:
    columns:
      name: {type: text, required: true, unique: true}
      iban: text
      private: boolean
  invoices:
    columns:
      number: {type: text, required: true, unique: true}
      vendor_uid: {type: reference, table: vendors}
      amount: decimal
      units: integer
      status: {type: enum, values: [open, paid], default: open}
      due: date
      received: timestamp
      notes: text
      margin: decimal
      private: boolean
roles:
  owner: {grants: ["invoices:*", "vendors:*", charts:share]}
  clerk:
    grants: ["invoices:*", vendors:list, vendors:get, approvals:decide, agents:keeper]
    rows: {invoices: private = false, vendors: private = false}
    redact: {invoices: [margin], vendors: [iban]}
    readonly: {invoices: [status]}
agents:
  keeper: {roles: [owner]}
  junior: {roles: [clerk]}
  night: {roles: [owner], auto_approve: true}
members:
  clerk@example.com: {roles: [clerk]}
`

// booksRows has MARKER or the number 77777 wherever a clerk may not look.
const booksRows = `
INSERT INTO app_books.vendors (uid, created_at, updated_at, name, iban, private)
SELECT ('00000000-0000-7000-8000-00000000000' || n)::uuid, now(), now(), name, 'MARKER', private
FROM (VALUES (1, 'Acme', false), (2, 'Bolt', false), (3, 'MARKER Ltd', true)) v (n, name, private);
INSERT INTO app_books.invoices (uid, created_at, updated_at, number, amount, status, received, notes, margin, private, vendor_uid)
SELECT ('00000000-0000-7000-9000-00000000000' || n)::uuid, now(), now(), 'I-' || n, amount, 'open', '2026-02-28 23:30:00.123456Z', notes, 77777.5, private,
	('00000000-0000-7000-8000-00000000000' || vendor)::uuid
FROM (VALUES (1, 500, E'Two\nlines', false, 1), (2, 0.10, '=1+1', false, 2), (3, -5, NULL, false, 3), (4, 77777.00, 'MARKER', true, 1)) i (n, amount, notes, private, vendor)`

const (
	home     = "/apps/books"
	invoices = home + "/tables/invoices"

	firstInvoice  = "00000000-0000-7000-9000-000000000001"
	hiddenInvoice = "00000000-0000-7000-9000-000000000004"
	acme          = "00000000-0000-7000-8000-000000000001"
)

// hidden is what must not reach a clerk: the markers, and the names of the redacted columns.
func hidden() []string {
	return []string{"MARKER", "77777.", "77,777", "margin", "Margin", "iban", "Iban"}
}

// books is a site with the app above, and a browser in which its admin is signed in.
type books struct {
	*webtest.Site
	admin *webtest.Browser
}

func open(t testing.TB, configure ...func(*core.Config)) books {
	site := webtest.New(t, configure...)
	site.Apply(booksFile)
	site.Exec(booksRows)
	site.Admin("books")
	return books{site, site.SignIn("admin@example.com")}
}

func (b books) clerk() *webtest.Browser {
	b.Member("books", "clerk@example.com")
	return b.SignIn("clerk@example.com")
}

func (b books) agent(name string) *webtest.Client { return b.Agent("books", name) }

// hold has keeper update the first invoice, and returns the uid of the held action.
func (b books) hold(values string) string {
	b.T.Helper()
	return b.agent("keeper").Call("invoices_update", `{"uid": %q, "values": %s}`, firstInvoice, values).Want(202).UID()
}

// first is the query for an expression over the first invoice.
func first(expression string) string {
	return "SELECT " + expression + " FROM app_books.invoices WHERE uid = '" + firstInvoice + "'"
}

// secretOn returns the key, token or link that a page shows once.
func secretOn(page *webtest.Page) string {
	return page.In("section", "not shown again").Texts("pre")[0]
}

func form(pairs ...string) url.Values {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Add(pairs[i], pairs[i+1])
	}
	return values
}
