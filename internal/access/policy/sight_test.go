package policy_test

import (
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

func TestWhoSeesWhatACallNamed(t *testing.T) {
	before, after := droppedAt.Add(-time.Hour), droppedAt.Add(time.Hour)
	naming := func(id catalog.ID) *models.Action {
		return &models.Action{Named: []int32{int32(id)}, CreatedAt: before}
	}
	for _, c := range []struct {
		name   string
		viewer policy.Caller
		action *models.Action
		want   bool
	}{
		{"a visible column", person("blind"), naming(name), true},
		{"a redacted column", person("blind"), naming(iban), false},
		{"a table whose rows are limited", person("small"), naming(invoices), false},
		{"a table read whole", person("blind"), naming(invoices), true},
		{"a dropped column that they saw", person("blind"), naming(dropped), true},
		{"a dropped column that they did not", person("newcomer"), naming(dropped), false},
		{"a dropped column, for an admin", person("admin"), naming(dropped), true},
		{"a dropped column, for their agent", actingFor("all", "all"), naming(dropped), false},
		{"a retyped column", person("all"), naming(retyped), true},
		{"a retyped column that is hidden now", person("blind"), naming(retyped), false},
		{"no record, and a redaction", person("blind"), &models.Action{CreatedAt: after}, false},
		{"no record, and no redaction", person("newcomer"), &models.Action{CreatedAt: after}, true},
		{"no record, and a column dropped since", person("newcomer"), &models.Action{CreatedAt: before}, false},
	} {
		if got := policy.For(books(), c.viewer).SeesNamed(c.action); got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}

func TestSightChangesOnlyWithWhatMayBeRead(t *testing.T) {
	for _, c := range []struct {
		name    string
		edit    func(*catalog.Role)
		changes bool
	}{
		{"a grant to write", func(r *catalog.Role) { r.Grants = append(r.Grants, "invoices:delete") }, false},
		{"a table less", func(r *catalog.Role) { r.Grants = r.Grants[1:] }, true},
		{"a row limit", func(r *catalog.Role) { r.Rows["invoices"] = "amount < 5" }, true},
		{"a redaction", func(r *catalog.Role) { r.Redact = map[string][]string{"vendors": {"iban"}} }, true},
	} {
		app := books()
		was := policy.For(app, agent("small")).Sight()
		c.edit(app.Role("small"))
		if changed := policy.For(app, agent("small")).Sight() != was; changed != c.changes {
			t.Errorf("%s: changed is %t", c.name, changed)
		}
	}
}
