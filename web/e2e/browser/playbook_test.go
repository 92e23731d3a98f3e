//go:build browser

package browser

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"remit/web/webtest"
)

const salesFile = `
app: sales
tables:
  quotes:
    columns: {title: text, email: text, amount: decimal}
roles:
  seller: {grants: ["quotes:*", "tools:*"]}
agents:
  assistant: {roles: [seller]}
`

// pick chooses an option, and waits for the field that the choice brings.
func (b tab) pick(name, value, brings string) {
	b.T.Helper()
	evaluate[bool](b, fmt.Sprintf(`((select) => (select.value = %q, select.dispatchEvent(new Event("input", {bubbles: true}))))(document.getElementsByName(%q)[0])`, value, name))
	b.await(fmt.Sprintf(`document.getElementsByName(%q).length > 0`, brings))
}

func TestAPlaybookIsBuiltAndSimulatedByForm(t *testing.T) {
	site := webtest.New(t)
	site.Apply(salesFile)
	site.Exec("INSERT INTO app_sales.quotes (title, email, amount) VALUES ('Ten desks', 'ann@acme.example', 5000), ('A lamp', 'bob@acme.example', 20)")
	site.Admin("sales")
	axe, err := os.ReadFile(os.Getenv("AXE_JS"))
	site.Must(err)
	b := newTab(site)
	b.signIn("admin@example.com", webtest.Password)
	yamlHas := func(text string) {
		b.await(fmt.Sprintf(`document.querySelector(".code-editor .colours").textContent.includes(%q)`, text))
	}

	b.open("/apps/sales/playbooks/_new")
	b.fill("name", "chase")
	b.pick("trigger.type", "schedule", "trigger.days")
	b.pick("steps.0.tool", "quotes_list", "steps.0.filter")
	b.fill("steps.0.filter", "amount > 1000")
	yamlHas("filter: amount > 1000")
	b.click("Add a loop")
	b.pick("steps.1.steps.0.tool", "send_email", "steps.1.steps.0.to")
	b.fill("steps.1.steps.0.subject", "About {{ item.title }}")
	b.fill("steps.1.steps.0.body", "Any questions?")
	b.fill("steps.1.steps.0.to", "{{ item.emial }}")
	b.await(`document.querySelector(".code-editor [data-error*=emial]")?.dataset.text.includes("to:")`)
	run(b, "open the values", chromedp.Click(chromedp.CSS("#steps-1-steps-0 > details:last-child > summary")))
	evaluate[chromedp.Void](b, `document.getElementsByName("steps.1.steps.0.to")[0].select()`)
	run(b, "take a value", chromedp.Click(chromedp.JSPath(`[...document.querySelectorAll("#steps-1-steps-0 [data-insert]")].find((e) => e.innerText.includes("item.email"))`)))
	yamlHas("item.email")
	b.await(`!document.querySelector("[data-error]") && document.querySelector(".code-editor .token.key") !== null`)

	// The form follows the YAML too.
	evaluate[chromedp.Void](b, `document.getElementsByName("source")[0].setSelectionRange(0, 0)`)
	run(b, "type YAML", chromedp.SendKeys(chromedp.CSS("[name=source]"), "description: Big ones # only\r"))
	b.await(`document.getElementsByName("description")[0].value === "Big ones"`)

	b.click("Simulate")
	b.shows("About Ten desks")
	if strings.Contains(evaluate[string](b, "document.body.innerText"), "A lamp") || len(site.App("sales").Playbooks) > 0 {
		t.Error("the simulation ignored the filter, or saved the playbook")
	}
	b.audit(string(axe))
	b.click("Save playbook")
	b.shows("add playbook chase")
	yamlHas("# only")

	b.open("/apps/sales/endpoints/_new")
	b.fill("input.0.name", "amount")
	b.await(`document.getElementsByName("try.amount").length > 0 && document.querySelector(".code-editor .token.keyword") !== null`)
	b.open("/apps/sales/access")
	b.audit(string(axe))
}
