package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/platform/postgres/pgtest"
)

func TestOneFileConnectsAServerAndUsesItsTools(t *testing.T) {
	tracker := sdk.NewServer(&sdk.Implementation{Name: "tracker"}, nil)
	describe := func(description string) {
		schema := json.RawMessage(`{"type":"object","required":["title"],"properties":{"title":{"type":"string"}}}`)
		tracker.AddTool(&sdk.Tool{Name: "create_issue", Description: description, InputSchema: schema}, nil)
	}
	describe("Open an issue.")
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tracker }, nil))
	defer server.Close()
	file := fmt.Sprintf(`
app: desk
tool_servers: {tracker: {url: %q}}
roles: {triage: {grants: ["tracker:create_issue"]}}
agents: {helper: {roles: [triage]}, idle: {}}
graduations: [{tool: create_issue, when: "title = 'x'"}]
playbooks:
  sound: {agent: helper, trigger: {type: user_triggered}, steps: [{tool: create_issue, title: "{{ today }}"}]}
  untitled: {agent: helper, trigger: {type: user_triggered}, steps: [{tool: create_issue}]}
`, server.URL)
	sh := external(t)

	sh.refuses("idle holds no tool", strings.Replace(file, "agent: helper", "agent: idle", 1), "apply", "-")
	sh.refuses("tomorrow", strings.Replace(file, "today", "tomorrow", 1), "apply", "-")
	_, stderr, err := sh.try(file, "apply", "-", "--dry-run")
	sh.must(err)
	sh.contains(stderr, "the playbook sound is not fully checked")

	_, stderr, err = sh.try(file, "apply", "-")
	sh.must(err)
	sh.contains(stderr, "the playbook untitled cannot run as it stands: steps.0.title: is required")
	if strings.Contains(stderr, "playbook sound") || strings.Contains(stderr, "not fully checked") {
		t.Errorf("a sound playbook is warned of: %s", stderr)
	}

	edited := strings.Replace(file, "today", "now", 1)
	describe("Open an issue, and more.")
	sh.pipe(file, "apply", "-")
	sh.refuses("withheld until an admin accepts", edited, "apply", "-")
}

func TestWatchingAnAttachedTable(t *testing.T) {
	const create = "CREATE TABLE public.things (id integer PRIMARY KEY)"
	const file = `
app: shop
tables: {things: {attach: public.things}}
roles: {clerk: {grants: ["things:*", "tools:*"]}}
agents: {helper: {roles: [clerk]}}
playbooks:
  watch: {agent: helper, trigger: {type: data_change, collection: things}, steps: [{tool: create_task, title: Look}]}
`
	address := pgtest.URL(t)
	sh := embedded(t).with("REMIT_DATABASE_URL=" + address)
	conn, err := pgx.Connect(t.Context(), address)
	sh.must(err)
	defer conn.Close(t.Context())
	count := func(rows string) (n string) {
		sh.must(conn.QueryRow(t.Context(), "SELECT count(*)::text FROM "+rows).Scan(&n))
		return n
	}
	sh.execute(address, create)
	sh.pipe(file, "apply", "-")

	sh.execute(address, "DROP TABLE public.things; "+create)
	sh.contains(sh.run("attach", "shop", "public.things", "--accept", "--dry-run"), `CREATE TRIGGER "remit_watch_shop"`)
	sh.run("attach", "shop", "public.things", "--accept")
	sh.execute(address, "INSERT INTO public.things VALUES (1)")
	sh.equal(count("remit.events"), "1")

	for i, loss := range []string{"ALTER TABLE public.things DISABLE TRIGGER remit_watch_shop", "DROP TRIGGER remit_watch_shop ON public.things"} {
		sh.execute(address, loss)
		sh.contains(sh.pipe(file, "apply", "-"), "remit_watch_shop was dropped or disabled")
		sh.run("attach", "shop", "public.things", "--accept")
		sh.execute(address, "UPDATE public.things SET id = id + 1")
		sh.equal(count("remit.events"), strconv.Itoa(i+2))
	}

	_, stderr, err := sh.try("", "detach", "shop", "things")
	sh.must(err)
	sh.contains(stderr, "the playbook watch cannot run")
	sh.equal(count("pg_trigger WHERE tgrelid = 'public.things'::regclass"), "0")
}
