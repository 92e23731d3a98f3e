//go:build browser

package browser

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"remit/web/webtest"
)

const queueFile = `
app: shop
tables:
  orders: {columns: {name: text}}
roles:
  clerk: {grants: ["orders:*"]}
agents:
  early: {roles: [clerk]}
  late: {roles: [clerk]}
`

// press sends keys, and waits until the inbox shows a card, or text in its place.
func (b tab) press(keys, shown string) {
	b.T.Helper()
	run(b, "press "+keys, chromedp.KeyEvent(keys))
	b.await(fmt.Sprintf(`!document.querySelector("#inbox[aria-busy]") && document.querySelector("#inbox :is(.card, .empty) h2").innerText.endsWith(%q)`, shown))
}

// keys presses some with no time between them, and types nothing: chromedp would, even where the page prevents that.
func (b tab) keys(keys string) {
	b.T.Helper()
	evaluate[bool](b, fmt.Sprintf(`[...%q].every((key) => document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})))`, keys))
}

func TestAFilteredQueueIsClearedByKeyboard(t *testing.T) {
	site := webtest.New(t)
	site.Apply(queueFile)
	site.Admin("shop")
	early, late := site.Agent("shop", "early"), site.Agent("shop", "late")
	hold := func(agent *webtest.Client, name string) string {
		return agent.Call("orders_create", `{"values": {"name": %q}}`, name).Want(202).UID()
	}
	calls := map[string]string{}
	for _, name := range []string{"E1", "E2", "E3", "E4"} {
		calls[name] = hold(early, name)
		hold(late, "not "+name)
	}
	b := newTab(site)
	b.signIn("admin@example.com", webtest.Password)
	b.open("/autopilot?agent=early")
	evaluate[bool](b, "window.neverReloaded = true")

	b.press("j", "order E3")
	b.keys("n")
	b.press("Not as asked\u001bj", "order E2") // its letters decide nothing
	b.press("k", "order E3")
	b.press("s", "order E2")
	b.shows("Skipped: create order E3.")

	// One call leaves and another arrives. The list follows, and the open card stays.
	early.Do("DELETE", "/shop/agent/actions/"+calls["E4"], "").Want(200)
	hold(early, "E5")
	b.await(`document.querySelector(".queue").innerText.includes("E5") && !document.querySelector(".queue").innerText.includes("E4")`)
	// A second key, pressed before the next card is there, decides nothing.
	b.keys("aa")
	b.press("", "order E1")
	b.press("a", "order E5")
	b.press("a", "Nothing matches the filter")
	b.shows("It hides 4 waiting calls.")

	webtest.Same(t, evaluate[string](b, "window.neverReloaded + location.search"), "true?agent=early")
	site.WantValue("E1 E2 E5", "SELECT string_agg(name, ' ' ORDER BY name) FROM app_shop.orders")
	site.WantValue("4", "SELECT count(*) FROM remit.actions WHERE status = 'pending' AND agent = 'late'")
	early.Outcome(calls["E3"]).Want(200, `"status":"skipped"`, `"note":"Not as asked"`)
}
