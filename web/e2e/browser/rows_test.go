//go:build browser

package browser

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"remit/web/webtest"
)

// inShop returns the tab of an admin, and a function that audits its page.
func inShop(t *testing.T) (tab, func()) {
	t.Helper()
	site := webtest.New(t)
	site.Apply(`
app: shop
name: Shop
tables:
  vendors: {columns: {name: {type: text, required: true}}}
  bills: {columns: {number: {type: text, unique: true}, vendor: text, amount: decimal}}
roles: {clerk: {grants: ["bills:*"]}}
agents: {night: {roles: [clerk], auto_approve: true}}`)
	site.Exec(`INSERT INTO app_shop.vendors (name) VALUES ('Acme'), ('Ann Lee'), ('Lee');
		INSERT INTO app_shop.bills (number, vendor, amount) VALUES ('B-1', 'acme ', 123456789012.50), ('B-2', 'Lee', 20), ('B-3', 'Bolt', 30)`)
	site.Admin("shop")
	axe, err := os.ReadFile(os.Getenv("AXE_JS"))
	site.Must(err)
	b := newTab(site)
	b.signIn("admin@example.com", webtest.Password)
	return b, func() { b.audit(string(axe)) }
}

func TestFindingWhoChangedADeletedRow(t *testing.T) {
	b, audit := inShop(t)
	b.Agent("shop", "night").Call("bills_update", `{"filter": "number = 'B-2'", "values": {"amount": 2000}}`).Want(200)
	b.open("/apps/shop/tables/bills")
	run(b, "tick all", chromedp.Click(chromedp.CSS("[data-tick-all]")))
	run(b, "untick one", chromedp.Click(chromedp.CSS(`[aria-label="Select B-1"]`)))
	b.shows("2 selected")
	audit()
	b.click("Delete selected…")
	b.click("Delete 2 bills")
	b.WantValue("B-1", "SELECT string_agg(number, ' ') FROM app_shop.bills")

	b.click("Deleted")
	audit()
	b.click("B-2")
	b.shows("This bill was deleted by admin@example.com")
	b.shows("night: update bill B-2")
	b.shows("20 2,000")
	audit()
	b.click("Undo…")
	b.shows("B-3")
	b.click("Undo all of it")
	b.await(`document.querySelector('[name="values.amount"]').value === "2000"`)
	b.click("Filter it in the log")
	b.shows("night: update bill B-2")
	audit()
}

func TestLinkingATextColumnToATable(t *testing.T) {
	b, audit := inShop(t)
	b.open("/apps/shop/tables/bills/columns/vendor")
	b.click("Link to a table…")
	run(b, "choose vendors", chromedp.SendKeys(chromedp.CSS(`[name="to"]`), "vendors"))
	b.click("Match")
	b.shows("Bolt 1 No vendor has it")
	audit()
	b.click("Add 1 missing vendor")
	b.shows("Every value matches")
	b.click("Link 3 rows")
	const linked = "SELECT string_agg(vendor_text || '=' || name, '|' ORDER BY number) FROM app_shop.bills JOIN app_shop.vendors v ON v.uid = vendor_uid"
	b.WantValue("acme =Acme|Lee=Lee|Bolt=Bolt", linked)

	b.open("/apps/shop/tables/bills/rows/" + b.Value("SELECT uid FROM app_shop.bills WHERE number = 'B-3'"))
	b.fill("find", "nobody")
	b.shows(`No vendor matches "nobody"`)
	b.fill("find", "Lee")
	b.await(`document.querySelector("main select").selectedOptions[0].text === "Lee"`)
	b.click("Save")
	b.WantValue("acme =Acme|Lee=Lee|Bolt=Lee", linked)
}
