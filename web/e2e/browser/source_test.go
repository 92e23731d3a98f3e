//go:build browser

package browser

import (
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"remit/internal/platform/postgres/clustertest"
	"remit/web/webtest"
)

const northwindSQL = `
	CREATE TABLE customers (customer_id varchar(5) PRIMARY KEY, company_name text NOT NULL, city text);
	CREATE TABLE orders (order_id serial PRIMARY KEY, customer_id varchar(5) REFERENCES customers, freight numeric(10, 2));
	CREATE TABLE employees (employee_id serial PRIMARY KEY, salary numeric);
	INSERT INTO customers VALUES ('ALFKI', 'Alfreds Futterkiste', 'Berlin');
	INSERT INTO orders (customer_id, freight) VALUES ('ALFKI', 32.38);
	CREATE ROLE remit LOGIN PASSWORD 'secret';`

func TestFromADatabaseElsewhereToAnUndoneWrite(t *testing.T) {
	axe, err := os.ReadFile(os.Getenv("AXE_JS"))
	if err != nil {
		t.Fatalf("AXE_JS must name axe-core's axe.min.js: %v", err)
	}
	theirs := clustertest.New(t)
	northwind := theirs.NewDatabase()
	theirs.Exec(northwind, northwindSQL)
	site := webtest.New(t)
	link, err := site.Auth.SetupPath(t.Context())
	site.Must(err)
	b := newTab(site)
	tick := func(values ...string) {
		for _, value := range values {
			run(b, "tick "+value, chromedp.Click(chromedp.CSS(fmt.Sprintf("[type=checkbox][value=%q]", value))))
		}
	}
	city := func(want string) {
		t.Helper()
		if got := theirs.Value(northwind, "SELECT city FROM customers"); got != want {
			t.Fatalf("the city is %s, not %s", got, want)
		}
	}

	b.open(link)
	b.fill("email", "first@example.com")
	b.fill("password", webtest.Password)
	b.click("Save and sign in")
	b.fill("source", "northwind")
	b.fill("url", theirs.URLFor("remit", "secret", northwind))
	b.click("Connect")
	b.audit(string(axe))
	tick("public.customers", "public.orders")
	b.click("Show what this does")
	theirs.Exec(northwind, evaluate[string](b, `document.querySelector(".copyable pre").innerText`)) // as their DBA
	b.click("Check again")
	b.click("Make this change")

	b.click("Make a role")
	b.fill("name", "support")
	tick("customers:list", "customers:update", "orders:list")
	b.click("Save role")
	b.fill("name", "assistant")
	b.click("Create agent")
	b.click("Connect")
	b.click("Create a key")

	assistant := &webtest.Client{Site: site, App: "northwind", Secret: b.secret()}
	uid := assistant.Call("customers_list", "{}").Want(200, "Alfreds").Text("result.rows.0.uid")
	action := assistant.Call("customers_update", `{"uid": %q, "values": {"city": "Hamburg"}}`, uid).Want(202).UID()
	b.shows("1 waiting for you")
	b.load("open the inbox", chromedp.Click(chromedp.CSS(".strip.waiting")))
	b.shows("Hamburg")
	city("Berlin")
	b.click("Approve")
	city("Hamburg")
	b.open("/autopilot/log")
	b.load("open the action", chromedp.Click(chromedp.CSS(fmt.Sprintf(`main a[href^="/autopilot/actions/%s"]`, action))))
	b.click("Undo this")
	city("Berlin")

	for _, path := range []string{"/settings/sources", "/settings/sources/northwind", "/apps/northwind/attach"} {
		b.open(path)
		b.audit(string(axe))
	}
}
