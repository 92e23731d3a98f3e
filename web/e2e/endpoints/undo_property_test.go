package endpoints

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"remit/internal/access/catalog"
)

// writer makes up calls. Names are few, so that they clash and are used again.
type writer struct {
	shop
	*rand.Rand
}

func (w writer) one(choices ...string) string { return choices[w.IntN(len(choices))] }

// row is the uid of one of a table's rows as JSON, or null.
func (w writer) row(table string) string {
	return w.Value(fmt.Sprintf("SELECT coalesce(jsonb_agg(uid ORDER BY uid) -> (%d %% greatest(count(*), 1))::int, 'null') FROM app_shop.%s", w.IntN(1000), table))
}

func (w writer) customer() string {
	return fmt.Sprintf(`{"name": "c%d", "referrer_uid": %s}`, w.IntN(20), w.one("null", w.row("customers"), w.row("customers")))
}

func (w writer) purchase() string {
	return fmt.Sprintf(`{"number": "o%d", "total": %s, "note": %s, "customer_uid": %s}`, w.IntN(40),
		w.one("1", "1.00", "100000000.00000001", "9007199254740993"), w.one("null", `""`, `"it's {{ now }}"`), w.row("customers"))
}

func (w writer) call() (tool, arguments string) {
	switch w.IntN(12) {
	case 0, 1, 2:
		return "customers_create", `{"values": ` + w.customer() + `}`
	case 3, 4:
		return "orders_create", `{"rows": [` + w.purchase() + `, ` + w.purchase() + `]}`
	case 5:
		return "customers_update", `{"uid": ` + w.row("customers") + `, "values": ` + w.customer() + `}`
	case 6:
		return "orders_update", `{"filter": "total > 0", "values": {"customer_uid": ` + w.row("customers") + `}}`
	case 7:
		return "refund_order", `{"order_uid": ` + w.row("orders") + `, "amount": 1}`
	case 8:
		return w.one("swap", "churn"), "{}"
	}
	table := w.one("customers", "customers", "orders")
	return table + "_delete", `{"uid": ` + w.row(table) + `, "deleteStrategy": "` + w.one("restrict", "cascade", "nullify") + `"}`
}

func TestAnyWritesUndoneInReverseRestoreEveryRow(t *testing.T) {
	t.Parallel()
	s := open(t)
	s.Change("shop", func(app *catalog.App) { app.Role("clerk").Rows = nil })
	s.script("swap", `rows = db.list("customers", limit = 2)`, `if len(rows) < 2: fail("too few")`, `a, b = rows`,
		`db.update("customers", a["uid"], {"name": "spare", "card": "hidden", "referrer_uid": b["uid"]})`,
		`db.update("customers", b["uid"], {"name": a["name"], "referrer_uid": a["uid"]})`,
		`db.update("customers", a["uid"], {"name": b["name"]})`)
	s.script("churn", `passing = db.create("customers", {"name": "passing"})`,
		`for order in db.list("orders", limit = 2): db.update("orders", order["uid"], {"customer_uid": passing["uid"]})`,
		`for order in db.list("orders", limit = 1): db.delete("orders", order["uid"], "cascade")`,
		`db.delete("customers", passing["uid"], "nullify")`)
	agent, admin, ran := s.agent("trusted"), s.Admin("shop"), map[string]bool{}

	type write struct{ action, call, before string }
	for seed := range uint64(4) {
		w := writer{s, rand.New(rand.NewPCG(seed, 0))}
		var writes []write
		for range 60 {
			tool, arguments := w.call()
			before, answer := s.contents(), agent.Call(tool, arguments)
			switch {
			case answer.Status == 200 && admin.Action(answer.UID()).At("action.changes.0").Given():
				writes, ran[tool] = append(writes, write{answer.UID(), tool + " " + arguments, before}), true
			case answer.Status >= 500 || s.contents() != before:
				t.Fatalf("seed %d: %s %s failed, or wrote with no effect: %s", seed, tool, arguments, answer.Body)
			}
		}
		for _, write := range slices.Backward(writes) {
			if answer := admin.Decide("undo", write.action, ""); answer.Status != 200 || s.contents() != write.before {
				t.Fatalf("seed %d: undoing %s answered %s and left\n%s\nwant\n%s", seed, write.call, answer.Body, s.contents(), write.before)
			}
		}
	}
	if len(ran) != 9 {
		t.Errorf("of the nine tools, only these ever wrote: %v", ran)
	}
}
