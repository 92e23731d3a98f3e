package rules

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// The inputs have the names that the app file has, so that a problem finds its input.

func valuesOf(rule *catalog.Rule) url.Values {
	total, escalate := cmp.Or(rule.Total, &catalog.Total{}), cmp.Or(rule.Escalate, &catalog.Escalation{})
	values := url.Values{
		"name": {rule.Name}, "table": {rule.Table}, "tools": {strings.Join(rule.Tools, ", ")}, "when": {rule.When},
		"total.sum": {total.Sum}, "total.over": {total.Over}, "total.per": {string(total.Per)}, "total.by": {total.By},
		"approvers": rule.Approvers, "approvals": {strconv.Itoa(max(1, rule.Approvals))}, "owner": {rule.Owner},
		"escalate.after": {escalate.After}, "escalate.to": escalate.To, "refuse": {rule.Refuse}, "people": page.Flag(!rule.AgentsOnly),
	}
	for _, op := range catalog.WriteOps() {
		if len(rule.Tools) == 0 && rule.About(op) {
			values.Add("ops", string(op))
		}
	}
	return values
}

func read(c echo.Context, name string) (*catalog.Rule, error) {
	rule := &catalog.Rule{
		Name: name, Table: page.Text(c, "table"), Tools: page.SplitList(page.Text(c, "tools"), ","), When: page.Text(c, "when"),
		Approvers: page.Posted(c)["approvers"], Owner: page.Text(c, "owner"), Refuse: page.Text(c, "refuse"), AgentsOnly: !page.Ticked(c, "people"),
	}
	var problems fault.Problems
	if ops := page.Posted(c)["ops"]; len(ops) == 0 && rule.Table != "" {
		problems.Add("ops", "tick at least one")
	} else if len(ops) < len(catalog.WriteOps()) {
		for _, op := range ops {
			rule.Ops = append(rule.Ops, catalog.Op(op))
		}
	}
	if rule.Table == "" && len(rule.Tools) == 0 {
		problems.Add("tools", "name at least one")
	}
	if count, err := strconv.Atoi(cmp.Or(page.Text(c, "approvals"), "1")); err != nil || count < 1 {
		problems.Add("approvals", "must be a whole number above 0")
	} else if count > 1 {
		rule.Approvals = count
	}
	total := catalog.Total{Sum: page.Text(c, "total.sum"), Over: page.Text(c, "total.over"), Per: catalog.Period(page.Text(c, "total.per")), By: page.Text(c, "total.by")}
	if total != (catalog.Total{}) {
		rule.Total = &total
	}
	if after, to := page.Text(c, "escalate.after"), page.Posted(c)["escalate.to"]; after != "" || len(to) > 0 {
		rule.Escalate = &catalog.Escalation{After: after, To: to}
	}
	return rule, problems.Err()
}
