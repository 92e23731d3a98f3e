//go:build browser

package browser

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestTwoControllersApproveALargePayment(t *testing.T) {
	admin, tour := inDemo(t)
	axe, err := os.ReadFile(os.Getenv("AXE_JS"))
	admin.Must(err)
	for _, path := range []string{"/apps/demo/stand-in", "/apps/demo/rules"} {
		admin.open(path)
		admin.audit(string(axe))
	}
	run(admin, "choose payments", chromedp.SendKeys(chromedp.CSS(`[name="table"]`), "payments"))
	admin.click("Continue")
	admin.fill("name", "large_payment")
	admin.fill("when", "new.amount > 10000")
	run(admin, "tick controller", chromedp.Click(chromedp.CSS(`[name="approvers"][value="controller"]`)))
	admin.fill("approvals", "2")
	admin.click("Preview")
	admin.shows("needs 2 people with the role controller")
	admin.audit(string(axe))
	admin.click("Save the rule")

	admin.open("/apps/demo/tables/payments/new")
	admin.fill("find", tour.Invoice+"\r")
	admin.await(`document.querySelector("select").value === "` + tour.InvoiceUID + `"`)
	admin.fill("values.amount", "250000")
	admin.click("Create payment")
	admin.shows("The rule large_payment holds it.")
	admin.audit(string(axe))
	const paid = "SELECT count(*) FROM app_demo.payments WHERE amount = 250000"

	for i, email := range tour.Members[:2] {
		admin.WantValue("0", paid)
		b := newTab(admin.Site)
		if i == 1 {
			run(b, "take a phone", chromedp.EmulateViewport(390, 844))
		}
		b.signIn(email, tour.Password)
		b.open("/autopilot")
		b.click("admin@demo.example wants to create 1 payment")
		b.shows([]string{"2 people with the role controller", "by " + tour.Members[0]}[i])
		b.click("Approve")
		b.shows([]string{"waiting for 1 more approval", "Approved: create 1 payment"}[i])
	}
	admin.WantValue("1", paid)
}
