package apps

import (
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/fault"
)

func (v *validator) roles() {
	known := policy.OtherGrants(v.app)
	for _, table := range v.app.Tables {
		known = append(known, table.Name+":*")
		for _, op := range catalog.Ops() {
			known = append(known, policy.TableAction(table, op))
		}
	}
	grantable := map[string]bool{}
	for _, grant := range known {
		grantable[grant] = true
	}

	seen := map[string]bool{}
	for _, role := range v.app.Roles {
		path := "roles." + role.Name
		v.name(path, role.Name, seen)
		v.text(path+".description", role.Description, 1000)
		for _, grant := range role.Grants {
			if !grantable[grant] && !v.remoteGrant(grant) && !v.Full() {
				v.Add(path+".grants", "%s is not something that this app can grant%s", fault.Quote(grant), fault.Hint(grant, known))
			}
		}
		for _, name := range slices.Sorted(maps.Keys(role.Rows)) {
			v.rowLimit(path+".rows."+name, name, role.Rows[name])
		}
		v.columnLists(path+".redact.", role.Redact)
		v.columnLists(path+".readonly.", role.Readonly)
	}
}

func (v *validator) rowLimit(path, name, source string) {
	table := v.table(path, name)
	if table == nil {
		return
	}
	v.text(path, source, 16<<10)
	if strings.TrimSpace(source) == "" {
		v.Add(path, "is empty; leave it out to allow every row")
	} else if err := policy.CheckLimit(v.app, table, source); err != nil {
		v.Add(path, "%v", err)
	}
}

func (v *validator) columnLists(path string, lists map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		table := v.table(path+name, name)
		if len(lists[name]) == 0 {
			delete(lists, name) // an exported file leaves it out, and must still match
		}
		for _, column := range lists[name] {
			if table != nil && table.Column(column) == nil {
				v.Add(path+name, "%s has no column %s of its own%s", name, fault.Quote(column), fault.Hint(column, catalog.Names(table.Columns)))
			}
		}
	}
}
