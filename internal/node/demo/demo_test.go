package demo_test

import (
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/node/core"
	"remit/internal/node/demo"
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
