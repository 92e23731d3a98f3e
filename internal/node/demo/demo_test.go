package demo_test

import (
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/actions/graduation"
	"remit/internal/node/core"
	"remit/internal/node/demo"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) {
	core.ServeIfChild()
	pgtest.Main(m)
}

func TestASecondInstallKeepsTheBooksAndReplacesThePassword(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	node, err := core.New(pgtest.Open(t), core.Config{PublicURL: &url.URL{Scheme: "http", Host: "localhost"}, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	t.Cleanup(node.Close)
	first, err := demo.Install(ctx, node)
	must(err)
	second, err := demo.Install(ctx, node)
	must(err)

	_, err = node.Auth.CheckPassword(ctx, second.Email, second.Password, "192.0.2.1")
	must(err)
	if _, err := node.Auth.CheckPassword(ctx, first.Email, first.Password, "192.0.2.1"); err == nil {
		t.Error("the first password still works")
	}
	var invoices, unbalanced int
	must(node.DB.Pool.QueryRow(ctx, `
		SELECT count(*), count(*) FILTER (WHERE (status = 'paid') <> (amount = (SELECT coalesce(sum(amount), 0) FROM app_demo.payments WHERE invoice_uid = i.uid)))
		FROM app_demo.invoices i`).Scan(&invoices, &unbalanced))
	if invoices != 360 || unbalanced != 0 {
		t.Errorf("%d invoices, of which %d disagree with their payments", invoices, unbalanced)
	}

	// Its history is dated by uid too, was played once, and is sealed as any other.
	var history string
	must(node.DB.Pool.QueryRow(ctx, `
		SELECT concat_ws(' ', count(DISTINCT (created_at AT TIME ZONE 'Europe/Berlin')::date), count(decided_at), count(*) FILTER (WHERE status = 'refused'),
			bool_and(coalesce(decided_at - created_at, '1s') BETWEEN '1s' AND '2h'), array_agg(uid ORDER BY uid) = array_agg(uid ORDER BY created_at))
		FROM remit.actions WHERE created_at < now() - interval '1 hour'`).Scan(&history))
	expect.Same(t, history, "30 40 10 t t")
	verdict, err := actionlog.Chain{DB: node.DB}.Verify(ctx)
	must(err)
	expect.Same(t, len(verdict.Breaks), 0)
	app, err := node.Apps.Get(ctx, second.App)
	must(err)
	decided, err := graduation.Read(node.DB.Gorm(ctx), app)
	must(err)
	if record := decided.Records()[0]; record.Tool != "invoices_update" || record.Percent() != 93 || !decided.Suggested(record) {
		t.Errorf("the best record is %d%% of %s", record.Percent(), record.Tool)
	}

	var replies string
	must(node.DB.Pool.QueryRow(ctx, `
		SELECT (SELECT string_agg(status::text, ' ' ORDER BY subject) FROM app_support.tickets) || ', held: ' ||
			(SELECT string_agg(tool, ' ') FROM remit.actions WHERE status = 'pending' AND marks IS NOT NULL AND arguments LIKE '%chargebacks%' AND arguments NOT LIKE '%Pays late%')`).Scan(&replies))
	if replies != "answered open, held: tickets_update" {
		t.Errorf("the support desk has %s", replies)
	}

	must(node.Auth.Disable(ctx, audit.Actor{}, second.Email))
	if _, err := demo.Install(ctx, node); err == nil || !strings.Contains(err.Error(), "is disabled") {
		t.Errorf("with its admin disabled, the demo gave %v", err)
	}
}
