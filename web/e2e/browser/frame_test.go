//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"remit/web/webtest"
)

func TestSearchingByKeyboardAndOutlivingASignIn(t *testing.T) {
	site := webtest.New(t)
	site.Admin("shop")
	site.Apply("app: shop\ntables: {parts: {columns: {name: text}}}")
	site.Exec("INSERT INTO app_shop.parts (uid, created_at, updated_at, name) VALUES (gen_random_uuid(), now(), now(), 'Wing nut')")
	b := newTab(site)
	b.signIn("admin@example.com", webtest.Password)

	b.keys("/")
	run(b, "search", chromedp.KeyEvent("wing"))
	b.shows("Wing nut")
	b.load("open the hit", chromedp.KeyEvent(kb.ArrowDown+kb.Enter))
	b.await(`document.querySelector("h1").innerText === "Wing nut"`)

	// The top bar's poll finds the sign-in gone, and must not reload the page under what is typed.
	b.open("/apps/shop/tables/parts/new")
	b.fill("values.name", "Bolt")
	site.Exec("DELETE FROM remit.sign_ins")
	evaluate[chromedp.Void](b, `htmx.ajax("GET", "/autopilot/count", "#strip").catch(() => {}).then(() => {})`)
	b.click("Create")
	b.fill("email", "admin@example.com")
	b.fill("password", webtest.Password)
	b.click("Sign in")
	b.click("Send it now")
	site.WantValue("1", "SELECT count(*) FROM app_shop.parts WHERE name = 'Bolt'")
}
