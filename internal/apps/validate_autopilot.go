package apps

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/actions/graduation"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
)

func (v *validator) autopilot() {
	v.Take("outbound", CheckBars(v.app, v.app.Outbound.Bars))
	for _, host := range v.app.Outbound.PrivateHosts {
		if _, port, err := net.SplitHostPort(host); err != nil || port == "" {
			v.Add("outbound.private_hosts", "%s must be written host:port", fault.Quote(host))
		}
	}
	for _, host := range v.app.Outbound.TrustedHosts {
		if address, err := url.Parse("//" + host); err != nil || address.Host != host || host == "" || strings.Contains(host, "*") {
			v.Add("outbound.trusted_hosts", "%s must be one host, such as api.example.com or api.example.com:8443", fault.Quote(host))
		}
	}
	templates, playbooks := map[string]bool{}, map[string]bool{}
	for _, template := range v.app.Templates {
		path := "templates." + template.Name
		v.name(path, template.Name, templates)
		v.text(path, template.Text, 100_000)
		if _, err := expr.Split(template.Text); err != nil {
			v.Add(path, "%v", err)
		}
	}
	for _, playbook := range v.app.Playbooks {
		v.name("playbooks."+playbook.Name, playbook.Name, playbooks)
	}
	for i, g := range v.app.Graduations {
		v.graduation("graduations."+strconv.Itoa(i), g)
	}
}

// CheckBars refuses bars that name what is not there, since they would bar nobody.
func CheckBars(app *catalog.App, bars catalog.Bars) error {
	var problems fault.Problems
	for _, path := range bars.ExcludeRecipientsIn {
		if table, _ := app.ColumnAt(path); table == nil {
			problems.Add("exclude_recipients_in", "there is no column %s; write table.column", fault.Quote(path))
		}
	}
	if slices.ContainsFunc(bars.AllowedRecipients, func(pattern string) bool { return strings.Trim(pattern, " *@") == "" }) {
		problems.Add("allowed_recipients", "each must be an address, a domain, a channel, a phone prefix or a host")
	}
	return problems.Err()
}

func (v *validator) graduation(path string, g *catalog.Graduation) {
	if g.Tier = cmp.Or(g.Tier, catalog.AutoWithUndo); !slices.Contains(catalog.Tiers(), g.Tier) {
		v.Add(path+".tier", "must be one of %s", strings.Join(lists.Strings(catalog.Tiers()), ", "))
	}
	if !graduation.Possible(g.Tool) {
		v.Add(path+".tool", "%s cannot be graduated: it is judged by what is inside it", g.Tool)
	}
	if g.Playbook != "" && v.app.Playbook(g.Playbook) == nil {
		v.Add(path+".playbook", "there is no playbook %s", fault.Quote(g.Playbook))
	}
	if !catalog.IsOutbound(g.Tool) && (len(g.Recipients) > 0 || g.OptedIn != "") {
		v.Add(path+".recipients", "%s has no recipients", g.Tool)
	}
	if table, _ := v.app.ColumnAt(g.OptedIn); table == nil && (g.OptedIn != "" || g.NeedsOptIn()) {
		v.Add(path+".opted_in", "must name the column that lists who has opted in, as table.column")
	}
	if _, err := catalog.ParseSpan(g.UndoWindow); err != nil && g.UndoWindow != "" {
		v.Add(path+".undo_window", "%v", err)
	}
}
