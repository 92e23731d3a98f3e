package rename

import (
	"fmt"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/models"
)

func TestADefinitionFollowsOnlyWhatNamesTheRenamedThing(t *testing.T) {
	app := shop()
	app.Roles = []*catalog.Role{{
		Grants:   []string{"invoices:*", "invoices:get", "invoices:pay", "vendors:list", "playbooks:invoices"},
		Rows:     map[string]string{"invoices": "amount < 5 AND name = agent.name AND vendor.name != 'name'", "vendors": "amount > 0 AND name = agent.name"},
		Redact:   map[string][]string{"invoices": {"name", "amount"}, "vendors": {"name", "amount"}},
		Readonly: map[string][]string{"invoices": {"vendor_uid"}},
	}}
	app.Agents = []*catalog.Agent{{Budgets: []*catalog.Budget{{Sum: "invoices.amount"}, {Sum: "vendors.amount"}}}}
	app.Endpoints = []*catalog.Endpoint{{Script: "db.list('invoices')", Input: []*catalog.Column{{Name: "amount", Table: "invoices"}}}}
	app.Graduations = []*catalog.Graduation{{Tool: "invoices_delete"}, {Tool: catalog.SendSMS, OptedIn: "vendors.name"}}
	app.Outbound.ExcludeRecipientsIn = []string{"invoices.name"}
	renamed().Definition(app)

	role := app.Roles[0]
	for _, c := range [][2]string{
		{fmt.Sprint(role.Grants), "[bills:* bills:get invoices:pay vendors:list playbooks:invoices]"},
		{fmt.Sprint(role.Rows), "map[bills:total < 5 AND name = agent.name AND seller.title != 'name' vendors:amount > 0 AND title = agent.name]"},
		{fmt.Sprint(role.Redact, role.Readonly), "map[bills:[name total] vendors:[title amount]] map[bills:[seller_uid]]"},
		{app.Agents[0].Budgets[0].Sum + " " + app.Agents[0].Budgets[1].Sum, "bills.total vendors.amount"},
		{app.Endpoints[0].Input[0].Name + " " + app.Endpoints[0].Input[0].Table + " " + app.Endpoints[0].Script, "amount bills db.list('invoices')"},
		{app.Graduations[0].Tool + " " + app.Graduations[1].OptedIn, "bills_delete vendors.title"},
		{app.Outbound.ExcludeRecipientsIn[0], "bills.name"},
	} {
		expect.Same(t, c[0], c[1])
	}
}

func TestTwoNamesThatSwapAreEachRewrittenOnce(t *testing.T) {
	after := shop()
	after.Tables[0].Name, after.Tables[1].Name = "invoices", "vendors"
	after.Tables[0].Columns[0].Name, after.Tables[0].Columns[1].Name = "amount", "name"
	swap := Between(shop(), after)
	expect.Same(t, swap.Tool("vendors_get")+" "+swap.Tool("invoices_get"), "invoices_get vendors_get")
	expect.Same(t, swap.Call("vendors_update", `{"filter":"name = 'a' AND amount = 'b'","values":{"name":1,"amount":2}}`), `{"filter":"amount = 'a' AND name = 'b'","values":{"amount":1,"name":2}}`)

	step := &catalog.Step{Tool: "applyChanges", Arguments: `{"steps":[{"tool":"vendors_update","arguments":{"filter":"name = {{ trigger.record.name }}","compute":{"name":"{{ trigger.record.name }}"}}}]}`}
	swap.Playbook(&catalog.Playbook{Trigger: catalog.Trigger{Collection: "vendors"}, Steps: []*catalog.Step{step}})
	expect.Contains(t, step.Arguments, `{"filter":"amount = {{ trigger.record.amount }}","compute":{"amount":"{{ trigger.record.amount }}"}}`)

	app := &catalog.App{Roles: []*catalog.Role{{Redact: map[string][]string{"vendors": {"name"}, "invoices": {"due"}}}}}
	swap.Definition(app)
	expect.Same(t, fmt.Sprint(app.Roles[0].Redact), "map[invoices:[amount] vendors:[due]]")
}

func TestAnAgentIsFollowedIntoGrantsAndRowLimits(t *testing.T) {
	before := shop()
	before.Agents = []*catalog.Agent{{UID: models.NewUID(), Name: "bot"}}
	before.Roles = []*catalog.Role{{Grants: []string{"agents:bot", "playbooks:bot"}, Rows: map[string]string{"vendors": "agent.name = 'bot' OR name = 'bot'"}}}
	after := before.Clone()
	after.Agents[0].Name = "clerk"
	Between(before, after).Definition(after)
	expect.Same(t, fmt.Sprint(after.Roles[0].Grants, after.Roles[0].Rows), "[agents:clerk playbooks:bot] map[vendors:agent.name = 'clerk' OR name = 'bot']")
}

func TestAnEndpointsToolIsFollowedOnlyIfItsHeirIsPlain(t *testing.T) {
	endpoint := func(name, action, tool string) *catalog.Endpoint {
		return &catalog.Endpoint{Name: name, Action: action, Expose: &catalog.Exposure{Tool: tool}}
	}
	sibling := endpoint("sibling", "a:pay", "sibling")
	for name, c := range map[string]struct {
		after []*catalog.Endpoint
		want  string
	}{
		"the same name":            {[]*catalog.Endpoint{endpoint("pay", "a:other", "settle")}, "settle"},
		"the same action":          {[]*catalog.Endpoint{sibling, endpoint("settle", "a:pay", "settle")}, "settle"},
		"neither":                  {[]*catalog.Endpoint{endpoint("settle", "a:other", "settle")}, "pay"},
		"two with the same action": {[]*catalog.Endpoint{endpoint("a", "a:pay", "a"), endpoint("b", "a:pay", "b")}, "pay"},
		"only an old sibling":      {[]*catalog.Endpoint{sibling}, "pay"},
	} {
		before := &catalog.App{Endpoints: []*catalog.Endpoint{endpoint("pay", "a:pay", "pay"), sibling}}
		expect.Same(t, name+Between(before, &catalog.App{Endpoints: c.after}).Tool("pay"), name+c.want)
	}
}

func TestLinksAndScripts(t *testing.T) {
	for link, want := range map[string]string{
		"/apps/shop/tables/invoices/rows/1": "/apps/shop/tables/bills/rows/1", "/apps/other/tables/invoices": "/apps/other/tables/invoices", "/invoices_old/1": "/invoices_old/1",
	} {
		expect.Same(t, renamed().Link(link), want)
	}
	expect.SameList(t, renamed().Mentions(`db.list("invoices", filter = "vendor.amount > amounts AND amount > overdue")`), "invoices", "vendor", "amount")
}

func TestWhatAGraduationMayNotLeaveDangling(t *testing.T) {
	app := shop()
	app.Endpoints = []*catalog.Endpoint{{Expose: &catalog.Exposure{Tool: "pay"}, Input: []*catalog.Column{{Name: "sum"}}}}
	for _, c := range []struct{ tool, when, why string }{
		{"invoices_update", "values.due IS NULL AND values.created_at IS NULL", ""},
		{"vendors_update", "values.due IS NULL", `no column "due"`},
		{"update_records", "set.due IS NULL", ""},
		{"update_records", "collection = 'vendors' AND set.due IS NULL", `no column "due"`},
		{"update_records", "collection IN ('vendors', 'bills')", `no table "bills"`},
		{"update_records", "collection LIKE 'bill%'", ""},
		{"pay", "sum > 1", ""},
		{"pay", "amount > 1", `no input "amount"`},
	} {
		expect.Error(t, Dangling(app, &catalog.Graduation{Tool: c.tool, When: c.when}), c.why)
	}
}
