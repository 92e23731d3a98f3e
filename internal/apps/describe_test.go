package apps_test

import (
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
)

// dryRun plans the books with an overlay. It asks no tool server and starts no program.
func dryRun(b *nodetest.Books, overlay string) (*apps.Plan, error) {
	file, err := appfile.Parse([]byte(b.File(overlay)))
	if err != nil {
		return nil, err
	}
	return b.Apps.Apply(b.T.Context(), audit.Actor{}, file.App, apps.Options{DryRun: true})
}

// The plan's words are also the log's, so a change of who may do what must not go unsaid.
func TestAPlanSaysEachChangeOfPolicy(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, `tables: {payments: {locks: [delete]}}`, `outbound: {allowed_recipients: [acme.example]}`,
		`roles: {reader: {rows: {invoices: amount < 5}, redact: {vendors: [iban]}}}`, `graduations: [{tool: send_email, tier: draft_and_approve}]`)
	for overlay, want := range map[string]string{
		``:                                      "",
		`tables: {payments: {locks: [update]}}`: "lock update on payments; unlock delete on payments",
		`tables: {invoices: {columns: {note: {type: text, volatile: true}}}}`:                         "mark invoices.note as volatile",
		`roles: {reader: {grants: [vendors:list, "invoices:*"]}}`:                                     "grant reader invoices:*; revoke from reader vendors:get, invoices:list, invoices:get",
		`roles: {reader: {rows: null}}`:                                                               "remove the row limit of reader on invoices",
		`roles: {reader: {redact: {vendors: [email]}}}`:                                               "hide from reader vendors.email; show to reader vendors.iban",
		`roles: {reader: {readonly: {vendors: [name]}}}`:                                              "make readonly for reader vendors.name",
		`agents: {careful: {auto_approve: true}}`:                                                     "let careful run without approval",
		`agents: {bot: {roles: [clerk], auto_approve: true}}`:                                         "add agent bot; give bot the role clerk; let bot run without approval",
		`agents: {careful: null, bot: {renamed_from: careful, roles: [clerk]}}`:                       "rename agent careful to bot",
		`members: {bob@example.com: {roles: [approver]}}`:                                             "give bob@example.com the role approver; take the role reader from bob@example.com",
		`endpoints: {pay: {expose: {risk: low}}}`:                                                     "expose pay as the tool pay_invoice, at low risk",
		`endpoints: {pay: {expose: null}}`:                                                            "withdraw pay from agents",
		`outbound: {allowed_recipients: []}`:                                                          "no longer allow as recipients acme.example",
		`outbound: {private_hosts: ["ledger.example:80"]}`:                                            "let call_external reach ledger.example:80",
		`graduations: [{tool: send_email, tier: auto}]`:                                               "add the graduation of send_email at auto; remove the graduation of send_email at draft_and_approve",
		`tool_servers: {crm: {url: "https://user:hunter2@crm.example/hunter2", risk: {pay: medium}}}`: `connect the tool server crm at crm.example; add tool server crm; set the risk of crm:pay to "moderate"`,
	} {
		t.Run(overlay, func(t *testing.T) {
			plan, err := dryRun(b, overlay)
			expect.NoError(t, err)
			var said []string
			for _, step := range plan.Steps {
				said = append(said, step.Text)
			}
			expect.Same(t, strings.Join(said, "; "), want)
			expect.Lacks(t, strings.Join(plan.Warnings, " "), "covers nothing")
		})
	}
}

func TestWhatAFileMaySayOfOtherServices(t *testing.T) {
	t.Parallel()
	forward := func(keys string) string { return `endpoints: {sync: {action: ledger:sync, forward: {` + keys + `}}}` }
	server := func(keys string) string { return `tool_servers: {crm: {` + keys + `}}` }
	b := nodetest.Idle(t).Books(t)
	for overlay, refusal := range map[string]string{
		forward(`method: put, url: "https://a.example/{{ secrets.a }}", headers: {Key: "{{ secrets.b }}"}`): "",
		forward(`url: "https://{{ secrets.a }}.example"`):                                                   "host must be written out",
		forward(`url: "https://a.example{{ secrets.a }}"`):                                                  "host must be written out",
		forward(`url: "https://a.example:{{ secrets.a }}"`):                                                 "host must be written out",
		forward(`url: "https://a.example/{{ input.memo }}"`):                                                "only {{ secrets.name }}",
		forward(`url: "ftp://a.example"`):                                                                   "forward.url",
		forward(`url: "https://a.example", method: TRACE`):                                                  "forward.method",
		forward(`url: "https://a.example", headers: {Key: "a\nB: c"}`):                                      "on one line",
		`endpoints: {pay: {forward: {url: "https://a.example"}}}`:                                           "either a script or a forward",
		`endpoints: {pay: {script: "def other(input):\n  pass"}}`:                                           "handle",
		`endpoints: {pay: {expose: {tool: send_email}}}`:                                                    "Remit's own tools",
		`endpoints: {pay: {expose: {risk: none}}}`:                                                          "risk",

		server(`command: [server, "a b"], env: {KEY: "{{ secrets.a }}"}`): "",
		server(``): "no such tool server",
		server(`command: [server, "{{ secrets.a }}"]`):        "give secrets in env",
		server(`command: ["server --flag"]`):                  "no shell",
		server(`command: [server], url: "https://a.example"`): "either a url or a command",
		server(`command: [server], env: {"A=B": c}`):          "not the name of a variable",
		server(`url: "https://a.example", timeout: 121s`):     "timeout",
		server(`url: "https://{{ secrets.a }}/mcp"`):          "host must be written out",
		`tool_servers: {invoices: {command: [server]}}`:       "already mean a table",
		`tool_servers: {tools: {command: [server]}}`:          "mean something else",
	} {
		t.Run(overlay, func(t *testing.T) {
			_, err := dryRun(b, overlay)
			expect.Error(t, err, refusal)
		})
	}
}

func TestOneAppsFileCannotRedirectAServerThatAnotherUses(t *testing.T) {
	t.Parallel()
	const crm = `tool_servers: {crm: {url: "https://crm.example/mcp"}}`
	node := nodetest.Idle(t)
	first, second := node.Books(t, crm), node.Books(t)
	for _, c := range []struct {
		books            *nodetest.Books
		overlay, refusal string
	}{
		{first, `tool_servers: {crm: {url: "https://other.example/mcp"}}`, ""},
		{second, crm, ""},
		{second, `tool_servers: {crm: {}}`, ""},
		{second, `tool_servers: {crm: {url: "https://other.example/mcp"}}`, first.Slug + " uses it too"},
		{second, `tool_servers: {crm: {url: "https://crm.example/mcp", headers: {Key: other}}}`, "uses it too"},
	} {
		_, err := dryRun(c.books, c.overlay)
		expect.Error(t, err, c.refusal)
	}
}
