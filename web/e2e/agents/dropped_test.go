package agents_test

import (
	"net/http"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/apps"
)

func TestWhatWasHiddenStaysHiddenOnceItIsDropped(t *testing.T) {
	s := openTill(t, "")
	s.Change("pay", func(app *catalog.App) {
		app.Roles = append(app.Roles, &catalog.Role{Name: "open", Grants: []string{"approvals:decide", "vendors:list", "invoices:list", "payments:list", "notes:list"}})
		app.Members = append(app.Members, &catalog.Member{Email: "open@example.com", Roles: []string{"open"}})
	})
	blind, narrow, open := s.Member("pay", "blind@example.com"), s.Member("pay", "narrow@example.com"), s.Member("pay", "open@example.com")
	vendor := s.clerk.Call("vendors_create", `{"values": {"name": "Other", "iban": "MARKER-IBAN"}}`).UID()
	s.admin.Decide("approve", vendor, "").Want(200)
	s.clerk.Call("vendors_list", `{"filter": "iban = 'MARKER-IBAN'"}`).Want(200)
	s.clerk.Call("payments_list", `{"filter": "memo = 'MARKER-MEMO'"}`).Want(200)

	s.Change("pay", func(app *catalog.App) {
		apps.DropColumn(app, app.Table("vendors"), app.Table("vendors").Column("iban"))
	})
	blind.Do(http.MethodGet, "/api/apps/pay/actions", "").Want(200, "Other").Lacks("MARKER-IBAN")
	s.SignIn("blind@example.com").Get("/autopilot/actions/" + vendor).Want(200).Lacks("MARKER-IBAN")
	open.Action(vendor).Want(200, "MARKER-IBAN")

	s.Change("pay", func(app *catalog.App) {
		apps.DropTable(app, app.Table("payments"))
		apps.DropTable(app, app.Table("notes"))
		app.Role("narrow").Rows, app.Agent("spender").Budgets = nil, nil
	})
	narrow.Do(http.MethodGet, "/api/apps/pay/actions", "").Want(200).Lacks("MARKER-MEMO")
	later := s.clerk.Call("vendors_list", `{"filter": "name = 'Later'"}`).UID()
	narrow.Action(later).Want(200, "Later")
}

func TestAnInputThatAScriptWritesToAHiddenColumnIsHidden(t *testing.T) {
	s := openTill(t, "")
	s.Change("pay", func(app *catalog.App) {
		app.Endpoint("pay").Script = "def handle(input):\n    db.update('vendors', db.list('vendors')[0]['uid'], {'name': 'New', 'iban': input['memo']})\n"
	})
	held := s.clerk.Call("pay", `{"memo": "DE-SHOWN"}`).Want(202).UID()
	s.Member("pay", "blind@example.com").Action(held).Want(200, "New").Lacks("DE-SHOWN")
}
