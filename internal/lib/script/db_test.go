package script

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

const payInvoice = `def handle(input):
    invoice = db.get("invoices", input["invoice_uid"])
    paid = sum([p["amount"] for p in db.list("payments", where = {"invoice_uid": invoice["uid"]})])
    owed = invoice["amount"] - paid
    if input["amount"] <= 0 or input["amount"] > owed:
        fail("pay more than 0 and at most %s" % owed)
    payment = db.create("payments", {"invoice_uid": invoice["uid"], "amount": input["amount"]})
    if input["amount"] == owed:
        db.update("invoices", invoice["uid"], {"status": "paid"})
    return {"payment": payment["uid"], "left": owed - input["amount"]}
`

// ledger holds an invoice of 100.30 and the given payments.
func ledger(payments ...string) *fakeHost {
	tables := map[string][]Row{"invoices": {{field("uid", catalog.TypeText, "i1"), field("amount", catalog.TypeDecimal, "100.30")}}}
	for _, amount := range payments {
		tables["payments"] = append(tables["payments"], Row{field("amount", catalog.TypeDecimal, amount)})
	}
	return &fakeHost{tables: tables}
}

func payment(amount string) Request {
	return Request{Source: payInvoice, Input: Row{field("invoice_uid", catalog.TypeText, "i1"), field("amount", catalog.TypeDecimal, amount)}}
}

func TestPayingAnInvoice(t *testing.T) {
	pool := newPool(t)
	wantWrites := func(host *fakeHost, want ...string) {
		t.Helper()
		if writes := host.calls[2:]; !slices.Equal(writes, want) {
			t.Errorf("wrote %q, want %q", writes, want)
		}
	}
	host := ledger()
	wantResult(t, pool, payment("40"), host, `{"payment":"new","left":60.30}`)
	wantWrites(host, "create payments [invoice_uid=i1 amount=40]")

	host = ledger("0.10", "0.20")
	wantResult(t, pool, payment("100"), host, `{"payment":"new","left":0.00}`)
	wantWrites(host, "create payments [invoice_uid=i1 amount=100]", "update invoices i1 [status=paid]")

	for _, amount := range []string{"100.01", "0", "-5"} {
		host = ledger("0.30")
		_, err := pool.Run(t.Context(), payment(amount), host)
		if shown, cause := failureOf(t, err); shown.Code != fault.Invalid || shown.Message != "pay more than 0 and at most 100.00" || cause.Line != 6 {
			t.Errorf("paying %s: got %+v, %+v", amount, shown, cause)
		}
		wantWrites(host)
	}
}

func TestCallsReachTheHost(t *testing.T) {
	pool := newPool(t)
	for _, test := range []struct{ call, asked, result string }{
		{`db.get("t", "u")`, "get t u", "null"},
		{`db.get("t", None)`, "", "null"},
		{`db.list("t")`, `list t [] "" "" 10001`, "[]"},
		{`db.list("t", where = {"a": 1.50}, filter = "b > 1", sort = "-b", limit = 3)`, `list t [a=1.50] "b > 1" "-b" 3`, "[]"},
		{`db.create("t", {"n": 9007199254740993, "d": date(2026, 1, 2)})`, "create t [n=9007199254740993 d=2026-01-02]", `{"uid":"new"}`},
		{`db.delete("t", "u")`, "delete t u restrict", "1"},
		{`db.delete("t", "u", strategy = "cascade")`, "delete t u cascade", "1"},
		{
			`db.aggregate("t", [{"op": "sum", "column": "a", "as": "n"}, {"op": "count"}], group_by = ["b"], timezone = "UTC")`,
			`aggregate t [] "" "" 10001 [{sum a n} {count  }] [b] "UTC"`, "[]",
		},
	} {
		host := &fakeHost{}
		wantResult(t, pool, Request{Source: handler("return " + test.call)}, host, test.result)
		if asked := strings.Join(host.calls, "; "); asked != test.asked {
			t.Errorf("%s asked %s, want %s", test.call, asked, test.asked)
		}
	}
}

func TestBadCallsNeverReachTheHost(t *testing.T) {
	pool := newPool(t)
	for call, want := range map[string]string{
		`db.get("t")`:                            "missing argument for uid",
		`db.list("t", limit = 0)`:                "limit must be",
		`db.list("t", where = "a = 1")`:          "want dict",
		`db.create("t", {1: 2})`:                 "keys must be strings",
		`db.create("t", {"a": len})`:             "cannot be written as JSON",
		`db.create("t", {"a": "x" * (5 << 20)})`: "at most 4 MiB",
		`db.delete("t", "u", "force")`:           "strategy must be",
		`db.aggregate("t", ["sum"])`:             "metrics must be",
	} {
		host := &fakeHost{}
		_, err := pool.Run(t.Context(), Request{Source: handler(call)}, host)
		if _, cause := failureOf(t, err); cause.Line != 2 || !strings.Contains(cause.Detail, want) || host.calls != nil {
			t.Errorf("%s: got %v after %q, want %q at line 2", call, cause, host.calls, want)
		}
	}
}

func TestCellsKeepTheirTypes(t *testing.T) {
	host := &fakeHost{tables: map[string][]Row{"t": {{
		field("empty", catalog.TypeText, ""), {Name: "null", Type: catalog.TypeText},
		field("big", catalog.TypeInteger, "9007199254740993"), field("price", catalog.TypeDecimal, "12345678901234567890.10"),
		field("ok", catalog.TypeBoolean, "true"), field("on", catalog.TypeDate, "2026-02-28"),
		field("at", catalog.TypeTimestamp, "2026-02-28T10:00:00.5Z"), field("doc", catalog.TypeJSON, `{"a":[1,0.10,null]}`),
	}}}}
	pool := newPool(t)
	wantResult(t, pool, summerNight(t, handler(`return db.get("t", "u")`)), host,
		`{"empty":"","null":null,"big":9007199254740993,"price":12345678901234567890.10,"ok":true,"on":"2026-02-28",`+
			`"at":"2026-02-28T10:00:00.5Z","doc":{"a":[1,0.10,null]}}`)
	wantResult(t, pool, Request{Source: handler(`return " ".join([type(v) for v in db.get("t", "u").values()])`)}, host,
		`"string NoneType int decimal bool date timestamp dict"`)
}

func TestAListIsNeverSilentlyCut(t *testing.T) {
	pool := newPool(t)
	request := Request{Source: handler(`return len(db.list("payments"))`)}
	wantResult(t, pool, request, ledger(slices.Repeat([]string{"1"}, MaxRows)...), "10000")
	if _, err := pool.Run(t.Context(), request, ledger(slices.Repeat([]string{"1"}, MaxRows+1)...)); !fault.Is(err, fault.TooLarge) {
		t.Errorf("got %v, want too_large", err)
	}
}

func TestAHostsErrorEndsTheScript(t *testing.T) {
	locked := fault.New(fault.Forbidden, "payments is locked")
	host := &fakeHost{during: func() error { return locked }}
	_, err := newPool(t).Run(t.Context(), Request{Source: handler(`db.delete("t", "a")`, `db.delete("t", "b")`)}, host)
	if !errors.Is(err, locked) || len(host.calls) != 1 {
		t.Errorf("got %v after %q", err, host.calls)
	}
}

func BenchmarkPayInvoice(b *testing.B) {
	pool := newPool(b)
	for b.Loop() {
		if _, err := pool.Run(b.Context(), payment("100"), ledger("0.10", "0.20")); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkPayInvoiceInANewProcess(b *testing.B) {
	for b.Loop() {
		pool := NewPool()
		if _, err := pool.Run(b.Context(), payment("100"), ledger("0.10", "0.20")); err != nil {
			b.Fatal(err)
		}
		pool.Close()
	}
}
