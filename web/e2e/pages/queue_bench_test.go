package pages

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

// BenchmarkInbox opens its pages with 10,000 held calls, 10,000 sent messages and 500 tables.
func BenchmarkInbox(t *testing.B) {
	b := open(t)
	tables := ""
	for i := range 498 {
		tables += fmt.Sprintf("\n  t%d: {columns: {name: text}}", i)
	}
	b.Apply(strings.Replace(booksFile, "\ntables:", "\ntables:"+tables, 1))
	b.Change("books", func(app *catalog.App) { app.Role("owner").Grants = append(app.Role("owner").Grants, "tools:*") })
	keeper, clerk := b.agent("keeper"), b.clerk()
	keeper.Call("send_email", `{"to": "ann@example.com", "subject": "Hello", "body": "Hello"}`).Want(202)
	b.admin.Get("/autopilot").Press("Approve").Want(200)
	for amount := range 10 {
		b.admin.Get(cards + b.hold(fmt.Sprintf(`{"amount": %d}`, amount))).Press("Approve").Want(200)
	}
	card := cards + b.hold(`{"amount": 50, "notes": "Corrected after the delivery note came."}`)
	// An agent may hold only 1,000 calls, so the rest are copies under other names.
	b.Exec(`CREATE TABLE copies AS SELECT a.*, n FROM remit.actions a, generate_series(1, 9999) n WHERE status = 'pending' OR tool = 'send_email';
		UPDATE copies SET uid = (left(uid::text, 24) || lpad(n::text, 12, '0'))::uuid, agent = 'agent_' || n % 20, fingerprint = NULL;
		ALTER TABLE copies DROP n; INSERT INTO remit.actions SELECT * FROM copies; DROP TABLE copies; DELETE FROM remit.unsealed; ANALYZE`)

	inbox := b.admin.Get("/autopilot").Want(200, "10,000 calls")
	for _, page := range []struct {
		name string
		get  func() *webtest.Page
	}{
		{"list", func() *webtest.Page { return b.admin.Get("/autopilot") }},
		{"filtered", func() *webtest.Page { return b.admin.Get("/autopilot?agent=agent_7&risk=moderate") }},
		{"limited", func() *webtest.Page { return clerk.Get("/autopilot") }},
		{"card", func() *webtest.Page { return b.admin.Get(card) }},
		{"poll", func() *webtest.Page { return polled(b.admin, inbox) }},
		{"several", func() *webtest.Page { return b.admin.Get("/autopilot/bulk") }},
		{"outbox", func() *webtest.Page { return b.admin.Get("/autopilot/outbox") }},
	} {
		t.Run(page.name, func(t *testing.B) {
			var answer *webtest.Page
			for t.Loop() {
				answer = page.get()
			}
			if t.ReportMetric(float64(len(answer.Body))/1000, "kB"); answer.Status >= 300 || len(answer.Body) > 300_000 {
				t.Errorf("it answers %d with %d bytes", answer.Status, len(answer.Body))
			}
		})
	}
}
