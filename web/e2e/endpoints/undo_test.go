package endpoints

import (
	"slices"
	"testing"

	"remit/internal/access/catalog"
	"remit/web/webtest"
)

const change = `{"uid": %q, "values": %s}`

func TestUndoRestoresACascadeWithWhatWasHidden(t *testing.T) {
	t.Parallel()
	s := open(t)
	customer := s.insert("customers", "name, card", "'Ada', 'MARKER'")
	order := s.insert("orders", "number, total, status, customer_uid", "'A-1', 100.00000001, 'refunded', '"+customer+"'")
	s.insert("refunds", "order_uid, amount", "'"+order+"', 9007199254740993")
	agent, manager := s.agent("careful"), s.Member("shop", "manager@example.com")
	s.unchanged(func() {
		held := agent.Call("customers_delete", `{"uid": %q, "deleteStrategy": "cascade"}`, customer).Want(202).UID()
		manager.Decide("undo", held, "").Want(403)
		manager.Decide("approve", held, "").Want(200)
		s.WantValue("0", "SELECT count(*) FROM app_shop.refunds")

		undo := manager.Decide("undo", held, "").Want(200, `"count":3`).UID() // the approver holds no grant to write
		manager.Action(held).Want(200, `"status":"undone"`, `"undone_by_uid":"`+undo, `"undoable":false`)
		manager.Decide("undo", held, "").Want(409)
		agent.Outcome(held).Want(200, `"ok":false`, `"status":"undone"`).Lacks("MARKER")
	})
}

func TestUndoIsForThoseAnswerable(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, admin := s.agent("trusted"), s.Admin("shop")
	written := agent.Call("refund_order", refund, s.order("A-1", "100"), "100").Want(200).UID()
	s.unchanged(func() {
		s.Member("shop", "manager@example.com").Decide("undo", written, "").Want(403)
		agent.Decide("undo", written, "").Want(401)
	})
	if got := atOnce(10, func(int) *webtest.Response { return admin.Decide("undo", written, "") }); got[200] != 1 || got[409] != 9 {
		t.Errorf("the answers were %v, want one undo and nine conflicts", got)
	}
	s.WantValue("captured 0", "SELECT status || ' ' || (SELECT count(*) FROM app_shop.refunds) FROM app_shop.orders")

	// An undo is an action as any other.
	admin.Decide("undo", admin.Action(written).Text("action.undone_by_uid"), "").Want(200)
	s.WantValue("refunded 1", "SELECT status || ' ' || (SELECT count(*) FROM app_shop.refunds) FROM app_shop.orders")
	admin.Action(written).Want(200, `"status":"executed"`, `"undoable":true`)
}

func TestUndoKeepsALaterChangeToAnotherColumn(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, order := s.agent("trusted"), s.order("A-1", "100")
	first := agent.Call("orders_update", change, order, `{"total": 200, "number": "A-1"}`).Want(200).UID()
	agent.Call("orders_update", change, order, `{"note": "later", "number": "A-2"}`).Want(200)
	s.Admin("shop").Decide("undo", first, "").Want(200)
	s.WantValue("A-2 100 later", "SELECT concat_ws(' ', number, total, note) FROM app_shop.orders")
}

func TestUndoNamesConflictsAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, admin := s.agent("trusted"), s.Admin("shop")
	refused := func(action string, status int, names ...string) {
		t.Helper()
		s.unchanged(func() { admin.Decide("undo", action, "").Want(status, names...) })
		admin.Action(action).Want(200, `"status":"executed"`)
	}
	create := func(table, values string) (action, row string) {
		created := agent.Call(table+"_create", `{"values": %s}`, values).Want(200)
		return created.UID(), created.Text("result.row.uid")
	}
	orders := func(app *catalog.App) *catalog.Table { return app.Table("orders") }

	first, second := s.order("A-1", "1"), s.order("A-2", "2")
	both := agent.Call("orders_update", `{"uids": [%q, %q], "values": {"total": 5}}`, first, second).Want(200).UID()
	s.Exec("UPDATE app_shop.orders SET total = 6 WHERE uid = $1", second)
	refused(both, 409, "A-2 has since been changed in total")
	deleted := agent.Call("orders_delete", `{"uid": %q}`, second).Want(200).UID()
	refused(both, 409, "A-2 has since been deleted")
	s.order("A-2", "7")
	refused(deleted, 409, "number")

	created, ada := create("customers", `{"name": "Ada"}`)
	_, hers := create("orders", `{"number": "B-1", "total": 1, "customer_uid": "`+ada+`"}`)
	refused(created, 409, "Ada is now referred to by rows of orders")
	deleted = agent.Call("orders_delete", `{"uid": %q}`, hers).Want(200).UID()
	s.Exec("UPDATE app_shop.customers SET card = 'gold'")
	refused(created, 409, "Ada has since been changed in card")
	s.Exec("DELETE FROM app_shop.customers")
	refused(deleted, 409, "B-1 referred in customer_uid to a row that has since been deleted")

	noted := agent.Call("orders_update", change, first, `{"note": "7"}`).Want(200).UID()
	s.Change("shop", func(app *catalog.App) { orders(app).Locks = []catalog.Op{catalog.Update} })
	refused(noted, 403, "lock")
	s.Change("shop", func(app *catalog.App) {
		orders(app).Locks, catalog.Named(orders(app).Columns, "note").Type = nil, catalog.TypeInteger
	})
	refused(noted, 409, "note has since been dropped or retyped")
	s.Change("shop", func(app *catalog.App) {
		orders(app).Columns = slices.DeleteFunc(orders(app).Columns, func(c *catalog.Column) bool { return c.Name == "note" })
	})
	refused(noted, 409, "note has since been dropped or retyped")
	admin.Action(noted).Want(200, `"undoable":false`)
}

func TestCardSaysBeforehandThatUndoIsLocked(t *testing.T) {
	t.Parallel()
	s := open(t)
	admin := s.Admin("shop")
	held := s.agent("careful").Call("refund_order", refund, s.order("A-1", "100"), "5").Want(202).UID()
	admin.Action(held).Want(200, `"undoable":true`)
	s.Change("shop", func(app *catalog.App) { app.Table("refunds").Locks = []catalog.Op{catalog.Delete} })
	admin.Action(held).Want(200, `"undoable":false`)
}

func TestRevertChangesWalksBackAConversation(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, order := s.agent("trusted"), s.order("A-1", "100")
	mine, other := agent.With("Remit-Conversation", "mine"), agent.With("Remit-Conversation", "other")
	agent.Call("revertChanges", "{}").Want(422, "no write of the last 24 hours")
	mine.Call("orders_update", change, order, `{"note": "one"}`).Want(200)
	mine.Call("orders_update", change, order, `{"note": "two"}`).Want(200)
	elsewhere := other.Call("orders_update", change, order, `{"total": 5}`).Want(200).UID()
	mine.Call("orders_list", "{}").Want(200)

	for _, want := range []string{"5 one", "5"} {
		mine.Call("revertChanges", "{}").Want(200, `"count":1`, `"risk":"moderate"`)
		s.WantValue(want, "SELECT concat_ws(' ', total, note) FROM app_shop.orders")
	}
	s.unchanged(func() {
		mine.Call("revertChanges", "{}").Want(422, elsewhere)
		agent.Call("revertChanges", "{}").Want(422, elsewhere)
		s.agent("careful").Call("revertChanges", `{"action_uid": %q}`, elsewhere).Want(404)
		s.Exec("UPDATE remit.actions SET created_at = now() - interval '25 hours' WHERE uid = $1", elsewhere)
		agent.Call("revertChanges", `{"action_uid": %q}`, elsewhere).Want(403, "24 hours")
	})
	s.Exec("UPDATE remit.actions SET created_at = now() - interval '23 hours' WHERE uid = $1", elsewhere)
	agent.Call("revertChanges", `{"action_uid": %q}`, elsewhere).Want(200)
	s.WantValue("100", "SELECT total FROM app_shop.orders")
}

func TestRevertChangesNeedsTheGrantsOfTheInverse(t *testing.T) {
	t.Parallel()
	s := open(t)
	for name, call := range map[string][2]string{
		"typist":  {"orders_create", `{"values": {"number": "B-1", "total": 1}}`},
		"blind":   {"refund_order", `{"order_uid": "` + s.order("A-1", "100") + `", "amount": 1}`},
		"trusted": {"refund_order", `{"order_uid": "` + s.order("A-2", "100") + `", "amount": 100}`}, // status is readonly
	} {
		agent := s.agent(name).With("Remit-Conversation", "c")
		agent.Call(call[0], call[1]).Want(200)
		s.unchanged(func() { agent.Call("revertChanges", "{}").Want(403) })
	}
}

func TestRevertChangesHidesTheColumnInConflict(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent := s.agent("trusted").With("Remit-Conversation", "c")
	agent.Call("customers_create", `{"values": {"name": "Ada"}}`).Want(200)
	s.Exec("UPDATE app_shop.customers SET card = 'MARKER'")
	s.unchanged(func() { agent.Call("revertChanges", "{}").Want(409, "Ada").Lacks("card", "MARKER") })
}

func TestRevertChangesIsHeldOrCancels(t *testing.T) {
	t.Parallel()
	s := open(t)
	agent, admin := s.agent("careful").With("Remit-Conversation", "c"), s.Admin("shop")
	created := agent.Call("customers_create", `{"values": {"name": "Ada"}}`).Want(202).UID()
	agent.Call("revertChanges", "{}").Want(200, `"count":0`)
	agent.Outcome(created).Want(200, `"status":"cancelled"`)

	created = agent.Call("customers_create", `{"values": {"name": "Ada"}}`).Want(202).UID()
	admin.Decide("approve", created, "").Want(200)
	revert := agent.Call("revertChanges", "{}").Want(202, `"risk":"high"`).UID()
	admin.Action(created).Want(200, `"status":"executed"`)
	admin.Decide("approve", agent.Call("customers_create", `{"values": {"name": "Bo"}}`).UID(), "").Want(200)

	admin.Decide("approve", revert, "").Want(200)
	s.WantValue("Bo", "SELECT string_agg(name, ',') FROM app_shop.customers")
	admin.Action(created).Want(200, `"status":"undone"`)
}
