//go:build browser

package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"remit/web/webtest"
)

func TestHeldUpdateIsEditedAndApproved(t *testing.T) {
	b, tour := inDemo(t)
	agent := &webtest.Client{Site: b.Site, App: tour.App, Secret: tour.Key}
	b.open("/autopilot")
	action := agent.Call("invoices_update", `{"uid": %q, "values": {"amount": 500}}`, tour.InvoiceUID).Want(202).UID()
	b.shows("bookkeeper wants to update invoice " + tour.Invoice) // with no reload

	b.click("bookkeeper wants to update invoice " + tour.Invoice)
	b.load("press e", chromedp.KeyEvent("e"))
	b.fill("values.amount", "50.00000000000000001")
	b.fill("note", "A tenth will do")
	b.click("Approve with these values")
	b.shows("Approved: update invoice " + tour.Invoice)
	agent.Outcome(action).Want(200, `"status":"executed"`, "50.00000000000000001", "A tenth will do")
}

func TestKeysMoveThroughTheInboxAndSpareHighRisk(t *testing.T) {
	b, tour := inDemo(t)
	agent := &webtest.Client{Site: b.Site, App: tour.App, Secret: tour.Key}
	action := agent.Call("invoices_delete", `{"uid": %q}`, tour.InvoiceUID).Want(202).UID()
	b.open("/autopilot")
	b.press("j", "")
	b.await(`document.querySelector(".queue li:nth-child(2) a").hasAttribute("aria-current")`)
	b.press("k", "")
	b.await(`document.querySelector(".queue a").hasAttribute("aria-current")`)

	b.open("/autopilot/actions/" + action)
	run(b, "press keys", chromedp.KeyEvent("a?"))
	b.shows("Approve, unless it is high risk")
	run(b, "press ?", chromedp.KeyEvent("?"))
	b.fill("note", "not as\r") // neither these letters nor Enter decide anything
	run(b, "go to Approve", chromedp.KeyEvent("\u001bA"))
	b.await(`document.activeElement.innerText.startsWith("Approve")`)
	b.click("Skip")
	agent.Outcome(action).Want(200, `"status":"skipped"`, `"note":"not as"`)
}

func TestFromAnEmptyInstallationToAFirstCall(t *testing.T) {
	site := webtest.New(t)
	link, err := site.Auth.SetupPath(t.Context())
	site.Must(err)
	b := newTab(site)
	b.open(link)
	b.fill("email", "first@example.com")
	b.fill("password", webtest.Password)
	b.click("Save and sign in")
	b.upload("Orders.csv", "Customer,Total\nAnn,\"$1,200.00\"\nBo,$0.10\n")
	b.click("Import")
	b.shows("Imported Orders.csv")
	b.click("Connect assistant")
	b.click("Create a key")
	b.shows("Waiting for the first call")

	assistant := &webtest.Client{Site: site, App: "orders", Secret: b.secret()}
	b.shows("curl -s " + site.URL + "/orders/agent/tools/orders_list")
	assistant.Call("orders_list", `{"limit": 3}`).Want(200, "Ann", "1200.00")
	b.shows("Connected. Its first call was orders_list")
	assistant.Call("orders_create", `{"values": {"customer": "Cy"}}`).Want(202)
	b.shows("1 waiting for you")
}

func TestMemberIsRefusedAnAdminPage(t *testing.T) {
	b, _ := inDemo(t)
	b.open("/apps/demo/members")
	run(b, "add a member", chromedp.Steps(
		chromedp.SendKeys(chromedp.CSS(`section [name="email"]`), "ann@example.com"), chromedp.Click(chromedp.CSS(`section [value="analyst"]`))))
	b.click("Add member")
	b.open(b.secret())
	b.fill("password", webtest.Password)
	b.click("Save and sign in")
	if status := b.open("/apps/demo/roles"); status != 403 {
		t.Errorf("the roles answer %d", status)
	}
	b.shows("This page is for admins.")
	b.open("/apps/demo/tables/vendors")
	if shown := evaluate[string](b, "document.body.innerText"); !strings.Contains(shown, "Category") || strings.Contains(shown, "Iban") || strings.Contains(shown, "Roles") {
		t.Errorf("the member sees %s", shown)
	}
}

func TestReferenceIsFoundByTyping(t *testing.T) {
	b, tour := inDemo(t)
	b.open("/apps/demo/tables/payments/new")
	b.fill("find", strings.ToLower(tour.Invoice)+"\r") // past the first fifty, and Enter sends nothing
	b.await(`document.querySelector("select").value === "` + tour.InvoiceUID + `"`)
	b.fill("values.amount", "0.01")
	b.click("Create payment")
	b.shows("The payment is created.")
	if got := b.Value("SELECT invoice_uid FROM app_demo.payments WHERE amount = 0.01"); got != tour.InvoiceUID {
		t.Errorf("the payment is of %s", got)
	}
}

func TestRoleIsReviewedAsItIsTyped(t *testing.T) {
	b, _ := inDemo(t)
	b.open("/apps/demo/roles/clerk")
	b.fill("rows.invoices", "amout < 5")
	b.await(`/amout.*amount/.test(document.querySelector(".matrix .error")?.innerText)`)
	b.fill("rows.invoices", "amount < 5")
	run(b, "untick", chromedp.Click(chromedp.CSS(`[value="invoices:delete"]`)))
	b.shows("bookkeeper loses deleteWhere, invoices_delete")
	b.await(`!document.querySelector(".error")`)
	if limit := b.App("demo").Role("clerk").Rows["invoices"]; limit != "amount < 10000" {
		t.Errorf("the review saved %s", limit)
	}
	b.click("Save role")
	b.shows("Saved:")
}
