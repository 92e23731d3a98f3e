// Package attached tests tables that a team already has. Remit runs in it as a role that owns none of them.
package attached

import (
	"context"
	"crypto/rand"
	_ "embed"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/platform/postgres/pgtest"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

//go:embed testdata/shop.sql
var shopSQL string

const shopFile = `
app: shop
tables:
  countries: {attach: shop.countries}
  customers: {attach: shop.customers}
  products: {attach: shop.Products}
  orders: {attach: shop.orders}
  order_lines: {attach: shop.order_lines}
  returns: {attach: shop.returns}
  staff: {attach: shop.staff}
  trail: {attach: shop.trail}
  payments: {attach: shop.payments}
  clicks: {attach: shop.clicks}
  gold: {attach: shop.gold}
  memos:
    columns:
      body: text
      customer_uid: {type: reference, table: customers}
roles:
  all:
    grants: ["countries:*", "customers:*", "products:*", "orders:*", "order_lines:*", "returns:*", "staff:*", "trail:*",
      "payments:*", "clicks:*", "gold:*", "memos:*", "orders:place"]
  german:
    grants: ["customers:*", "orders:*", "products:list"]
    rows: {customers: "country.name = 'Germany'", orders: "customer.tier = 'gold'"}
    redact: {customers: [credit], products: [SKU]}
agents:
  free: {roles: [all], auto_approve: true}
  held: {roles: [all]}
  limited: {roles: [german], auto_approve: true}
endpoints:
  place:
    action: orders:place
    input:
      customer_uid: {type: reference, table: customers, required: true}
    expose: {tool: placeOrder, description: Place an order., risk: moderate}
    script: |
      def handle(input):
          order = db.create("orders", {"customer_uid": input["customer_uid"]})
          for product in db.list("products"):
              db.create("order_lines", {"order_uid": order["uid"], "sku_uid": product["uid"], "amount": product["unit_price"]})
          return db.get("orders", order["uid"])
`

// shop is a team's database with Remit beside it.
type shop struct {
	*webtest.Site
	// team is connected as the owner of the schema shop, who has no rights on Remit's.
	team      *pgx.Conn
	teamURL   string
	remitRole string
}

// bareShop gives Remit no privilege on the team's schema.
func bareShop(t testing.TB) *shop {
	t.Helper()
	address, err := url.Parse(pgtest.URL(t))
	if err != nil {
		t.Fatal(err)
	}
	connect := func() *pgx.Conn {
		conn, err := pgx.Connect(t.Context(), address.String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close(context.Background()) })
		return conn
	}
	suffix := strings.ToLower(rand.Text())
	remit, team := "remit_"+suffix, "team_"+suffix
	_, err = connect().Exec(t.Context(), "DROP SCHEMA remit CASCADE; CREATE ROLE "+remit+" LOGIN; CREATE ROLE "+team+" LOGIN;"+
		"GRANT CREATE ON DATABASE "+address.Path[1:]+" TO "+remit+", "+team)
	if err != nil {
		t.Fatal(err)
	}
	address.User = url.User(team)
	s := &shop{team: connect(), teamURL: address.String(), remitRole: remit}
	address.User = url.User(remit)
	s.Site = webtest.On(t, address.String())
	s.sql(shopSQL)
	return s
}

func (s *shop) grantAll() {
	s.sql("GRANT USAGE ON SCHEMA shop TO REMIT; GRANT USAGE ON ALL SEQUENCES IN SCHEMA shop TO REMIT;" +
		"GRANT SELECT, INSERT, UPDATE, DELETE, TRIGGER ON ALL TABLES IN SCHEMA shop TO REMIT; REVOKE ALL ON labels FROM REMIT")
}

// newShop returns the shop attached, and an agent that may do anything unattended.
func newShop(t testing.TB) (*shop, *webtest.Client) {
	t.Helper()
	s := bareShop(t)
	s.grantAll()
	s.Apply(shopFile)
	return s, s.Agent("shop", "free")
}

// sql runs statements as the team. REMIT stands for Remit's role.
func (s *shop) sql(statements string) {
	s.T.Helper()
	_, err := s.team.Exec(s.T.Context(), strings.ReplaceAll(statements, "REMIT", s.remitRole))
	s.Must(err)
}

func (s *shop) value(query string) (text string) {
	s.T.Helper()
	s.Must(s.team.QueryRow(s.T.Context(), "SELECT coalesce(("+query+")::text, 'NULL')").Scan(&text))
	return text
}

func (s *shop) expect(query, want string) {
	s.T.Helper()
	if got := s.value(query); got != want {
		s.T.Errorf("%s\ngives %s\n want %s", query, got, want)
	}
}

// contents is a query for all that some tables hold, but for what the trigger touch rewrites.
func contents(tables ...string) string {
	for i, table := range tables {
		tables[i] = "SELECT (to_jsonb(t) - 'updated_at' - 'version')::text AS r FROM " + table + " t"
	}
	return "SELECT string_agg(r, E'\\n' ORDER BY r) FROM (" + strings.Join(tables, " UNION ALL ") + ") q"
}

func (s *shop) change(slug string, edit func(*catalog.App) error) (*apps.Plan, error) {
	return s.Apps.Change(s.T.Context(), audit.Actor{}, s.App(slug).UID, apps.Options{}, edit)
}

// uid is that of the one row that passes a filter.
func (s *shop) uid(agent *webtest.Client, table, filter string) string {
	s.T.Helper()
	rows := agent.Call(table+"_list", `{"filter": %q}`, filter).Want(200).At("result.rows").Items
	if len(rows) != 1 {
		s.T.Fatalf("%d rows of %s pass %s", len(rows), table, filter)
	}
	return rows[0].Get("uid").Text
}

func undo(agent *webtest.Client, done *webtest.Response) *webtest.Response {
	agent.Site.T.Helper()
	return agent.Call("revertChanges", `{"action_uid": %q}`, done.UID())
}

func refused(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("the error is %v, which lacks %q", err, text)
		}
	}
}
