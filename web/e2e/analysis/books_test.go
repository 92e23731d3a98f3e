// Package analysis tests analysis, charts, the model's tools and conversations through a running server.
package analysis

import (
	"strings"
	"testing"

	"remit/internal/lib/llm"
	"remit/internal/lib/llm/llmtest"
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
      name: {type: text, required: true}
      iban: text
      private: boolean
  invoices:
    description: What we owe.
    columns:
      number: text
      amount: decimal
      status: {type: enum, values: [open, paid]}
      due: date
      received: timestamp
      notes: text
      margin: decimal
      private: boolean
      vendor_uid: {type: reference, table: vendors}
roles:
  owner: {grants: ["invoices:*", "vendors:*", charts:share]}
  clerk:
    grants: ["invoices:*", vendors:list, charts:share]
    rows: {invoices: private = false, vendors: private = false}
    redact: {invoices: [margin], vendors: [iban]}
  reader:
    grants: [invoices:list, invoices:update, approvals:decide, agents:owner]
    rows: {invoices: private = false}
    redact: {invoices: [margin]}
  idle: {grants: [vendors:get]}
agents:
  owner: {roles: [owner], instructions: Be brief.}
  clerk: {roles: [clerk]}
  idle: {roles: [idle]}
members:
  reader@example.com: {roles: [reader]}
`

// booksRows has MARKER or the number 77777 wherever a clerk may not look. Berlin's clocks go forward on 29 March.
const booksRows = `
INSERT INTO app_books.vendors (uid, created_at, updated_at, name, iban, private)
SELECT ('00000000-0000-7000-8000-00000000000' || n)::uuid, now(), now(), name, 'MARKER', private
FROM (VALUES (1, 'Acme', false), (2, 'Bolt', false), (3, 'MARKER Ltd', true)) v (n, name, private);

INSERT INTO app_books.invoices (uid, created_at, updated_at, number, amount, status, due, received, notes, margin, private, vendor_uid)
SELECT ('00000000-0000-7000-9000-00000000000' || n)::uuid, now(), now(), 'I-' || n, amount, status, due::date, received::timestamptz, notes, 77777.5, private,
	('00000000-0000-7000-8000-00000000000' || vendor)::uuid
FROM (VALUES
	(1, 9007199254740993, 'open', '2026-03-01', '2026-02-28 23:30Z', 'Late again', false, 1),
	(2, 0.10, 'open', '2026-03-31', '2026-03-31 22:30Z', 'Great work', false, 1),
	(3, 0.20, 'paid', '2026-04-01', '2026-04-01 03:00Z', 'Great value', false, 2),
	(4, -5, NULL, NULL, NULL, NULL, false, 3),
	(5, 77777.00, 'paid', '2026-04-02', '2026-04-02 12:00Z', 'MARKER', true, 2)
) i (n, amount, status, due, received, notes, private, vendor)`

const firstInvoice = "00000000-0000-7000-9000-000000000001"

// hidden is what must not reach a clerk: the markers, and the names of the redacted columns.
func hidden() []string { return []string{"MARKER", "77777.", "margin", "iban"} }

// books is a site with the app above.
type books struct{ *webtest.Site }

func open(t testing.TB, configure ...func(*core.Config)) books {
	b := books{webtest.New(t, configure...)}
	b.Apply(booksFile)
	b.Exec(booksRows)
	return b
}

func (b books) agent(name string) *webtest.Client { return b.Agent("books", name) }

// openWith opens the books with a model that answers in a provider's format.
func openWith(t *testing.T, provider string, answer func(llm.Request) llmtest.Answer, configure ...func(*core.Config)) (books, *llmtest.Server) {
	model := llmtest.New(t, provider, answer)
	return open(t, append(configure, func(c *core.Config) { c.Model = model.Config() })...), model
}

// inBothFormats runs a test for each provider.
func inBothFormats(t *testing.T, test func(t *testing.T, provider string)) {
	t.Parallel()
	for _, provider := range []string{llm.Anthropic, llm.OpenAI} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			test(t, provider)
		})
	}
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.3000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if at := strings.Index(text, part); at >= 0 {
			t.Errorf("%q is in …%.200s", part, text[max(0, at-100):])
		}
	}
}
