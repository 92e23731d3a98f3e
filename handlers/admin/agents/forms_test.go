package agents

import (
	"net/url"
	"strings"
	"testing"

	ht "remit/handlers/handlertest"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/views/ui"
)

func books() *catalog.App {
	return &catalog.App{Tables: []*catalog.Table{{Name: "bills"}, {Name: "vendors"}}}
}

func TestSavingARoleKeepsGrantsAsTheyWereWritten(t *testing.T) {
	const all = "bills:list bills:get bills:create bills:update bills:delete"
	for name, test := range map[string]struct{ had, ticked, want string }{
		"a new role":                 {"", "bills:get bills:list", "bills:get bills:list"},
		"every box is no wildcard":   {"", all, all},
		"an unticked grant goes":     {"bills:get bills:list", "bills:list", "bills:list"},
		"the order stays":            {"vendors:get bills:get", "bills:get vendors:get", "vendors:get bills:get"},
		"a wildcard that still fits": {"bills:*", all + " vendors:get", "bills:* vendors:get"},
		"a wildcard less one box":    {"bills:*", "bills:list bills:get bills:create bills:update", "bills:list bills:get bills:create bills:update"},
		"all is unticked":            {"bills:* tools:* approvals:decide", "", ""},
		"a server's wildcard":        {"tracker:*", "tracker:*", "tracker:*"},
		"a server's, unticked":       {"tracker:*", "tracker:close", "tracker:close"},
		"a box that is sent twice":   {"", "bills:get bills:get", "bills:get"},
	} {
		t.Run(name, func(t *testing.T) {
			old := &catalog.Role{Grants: strings.Fields(test.had)}
			role := readRole(ht.Post(url.Values{"grants": strings.Fields(test.ticked)}), books(), old)
			ht.Same(t, strings.Join(old.Grants, " "), test.had) // a preview must not touch the role that is in force
			ht.Same(t, strings.Join(role.Grants, " "), test.want)
		})
	}
}

func TestAnUntouchedRoleIsSavedAsItIs(t *testing.T) {
	role := &catalog.Role{
		Name: "clerk", Description: "Pays bills.", Grants: []string{"vendors:get", "bills:*", "tools:*", "bills:pay"},
		Rows:   map[string]string{"bills": "owner = {{ user.email }}"},
		Redact: map[string][]string{"vendors": {"iban", "tax_id"}}, Readonly: map[string][]string{"bills": {"amount"}},
	}
	stored := books()
	stored.Roles = []*catalog.Role{role}
	before := stored.Encode()
	ht.Same(t, readRole(ht.Post(roleValues(stored, role, stored.Tables)), stored, role), role)
	ht.Same(t, stored.Encode(), before) // the stored app is shared with other requests
}

func TestARolesLimitsAreOnlyForItsAppsTables(t *testing.T) {
	form := ht.Form("name= Night Clerk&rows.bills=  &rows.vendors= a = 1 &rows.other=b = 2&redact.other=x&readonly.bills=amount")
	ht.Same(t, readRole(ht.Post(form), books(), &catalog.Role{}), &catalog.Role{
		Name: "night_clerk", Rows: map[string]string{"vendors": "a = 1"}, Readonly: map[string][]string{"bills": {"amount"}},
	})
}

func TestARoleKeepsABoxForAToolThatIsAway(t *testing.T) {
	binding := &catalog.Binding{Name: "tracker", Server: &catalog.ToolServer{Name: "tracker", Tools: []*catalog.RemoteTool{
		{Name: "search"}, {Name: "gone", Gone: true}, {Name: "flawed", Accepted: catalog.ToolDefinition{Flaw: "no schema"}},
	}}}
	for held, want := range map[string]string{
		"":                         "tracker:* tracker:search",
		"tracker:search tracker:*": "tracker:* tracker:search",
		"tracker:gone":             "tracker:* tracker:search tracker:gone",
		"trackers:gone bills:get":  "tracker:* tracker:search",
	} {
		var boxes []string
		for _, option := range grantsOf(&catalog.App{Bindings: []*catalog.Binding{binding}}, binding, strings.Fields(held)) {
			boxes = append(boxes, option.Value)
		}
		ht.Same(t, strings.Join(boxes, " "), want)
	}
}

func TestWhichBudgetAFormIsAbout(t *testing.T) {
	budgeted := func(rows int64) *catalog.App {
		return &catalog.App{Agents: []*catalog.Agent{{Name: "bot", Budgets: []*catalog.Budget{
			{RowsWritten: &rows, Per: "day"}, {Sum: "bills.amount", Max: "500", Per: "day"},
		}}}}
	}
	const none = -1
	for name, test := range map[string]struct {
		form    string
		rowsNow int64
		place   int
	}{
		"rows written":                {"per=day&max=20", 10, 0},
		"a sum":                       {"sum=bills.amount&per=day&max=1", 10, 1},
		"another period is a new one": {"sum=bills.amount&per=week&max=1", 10, 2},
		"its cap changed meanwhile":   {"per=day&max=20", 5, none},
		"to what was typed":           {"per=day&max=5", 5, 0},
		"another's cap changed":       {"sum=bills.amount&per=day&max=1", 5, 1},
		"removing one that changed":   {"per=day", 5, none},
	} {
		t.Run(name, func(t *testing.T) {
			form := ht.Form(test.form)
			form.Set(ui.ShownField, page.Shown(capsOf(budgeted(10).Agents[0])))
			place := none
			edit := onBudget(ht.Post(form, "agent", "bot"), func(_ *catalog.Agent, i int) { place = i })
			err := edit(budgeted(test.rowsNow))
			ht.Same(t, place, test.place)
			ht.Same(t, fault.Is(err, fault.Conflict), test.place == none)
			ht.Same(t, edit(budgeted(test.rowsNow)), nil) // the person has now seen the new cap
		})
	}
}
