package policy_test

import (
	"slices"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
)

// reach is how far a graduation goes with a deed.
type reach string

const (
	misses  reach = "misses"
	touches reach = "touches"
	covers  reach = "covers"
)

func wantReach(t *testing.T, name string, g catalog.Graduation, deed policy.Deed, want reach) {
	t.Helper()
	touched, covered := policy.Touches(books(), &g, deed), policy.Covers(books(), &g, deed)
	if touched != (want != misses) || covered != (want == covers) {
		t.Errorf("%s: touches %t and covers %t, want only that it %s", name, touched, covered, want)
	}
}

func TestGraduationsOfWritesGoByTheEffect(t *testing.T) {
	updates := func(tool string, amounts ...string) policy.Deed {
		deed := policy.Deed{Tool: tool}
		for _, to := range amounts {
			deed.Effect = append(deed.Effect, delta.Change{Table: invoices, Before: catalog.Row{amount: new("1")}, After: catalog.Row{amount: &to}})
		}
		return deed
	}
	const own = "invoices_update"
	small := catalog.Graduation{Tool: own, When: "values.amount < 100"}
	cascade := policy.Deed{Tool: "vendors_delete", Effect: delta.Effect{{Table: vendors, Before: catalog.Row{}}, {Table: invoices, Before: catalog.Row{}}}}
	for _, c := range []struct {
		name string
		g    catalog.Graduation
		deed policy.Deed
		want reach
	}{
		{"every row", small, updates(own, "5", "99.99"), covers},
		{"one row", small, updates(own, "5", "100"), touches},
		{"no row", small, updates(own, "100"), misses},
		{"25 rows", small, updates(own, slices.Repeat([]string{"5"}, 25)...), covers},
		{"26 rows", small, updates(own, slices.Repeat([]string{"5"}, 26)...), touches},
		{"by another tool", small, updates("pay", "5"), touches},
		{"as a step", small, policy.Deed{Tool: "applyChanges", Steps: []policy.Deed{updates(own, "5")}}, touches},
		{"another table", catalog.Graduation{Tool: "vendors_update"}, updates(own, "5"), misses},
		{"another operation", catalog.Graduation{Tool: "invoices_create"}, updates(own, "5"), misses},
		{"another playbook", catalog.Graduation{Tool: own, Playbook: "nightly"}, updates(own, "5"), misses},
		{"any update", catalog.Graduation{Tool: catalog.UpdateRecords, When: "collection = 'invoices'"}, updates(own, "5"), touches},
		{"what cascades", catalog.Graduation{Tool: "vendors_delete"}, cascade, touches},
		{"what is cascaded to", catalog.Graduation{Tool: "invoices_delete"}, cascade, touches},
		{"a column that has gone", catalog.Graduation{Tool: own, When: "values.total > 5"}, updates(own, "5"), touches},
		{"a division by zero", catalog.Graduation{Tool: own, When: "1 / values.amount > 5"}, updates(own, "0"), touches},
	} {
		wantReach(t, c.name, c.g, c.deed, c.want)
	}
}

func TestGraduationsOfMessagesGoByEachRecipient(t *testing.T) {
	message := func(tool, arguments string, recipients ...string) policy.Deed {
		parsed, err := exactjson.Parse([]byte(arguments))
		if err != nil {
			t.Fatal(err)
		}
		return policy.Deed{Tool: tool, Arguments: parsed, Recipients: recipients}
	}
	const email, slack = catalog.SendEmail, catalog.SendSlack
	domain := catalog.Graduation{Tool: email, Recipients: []string{"@example.com"}}
	boss := catalog.Graduation{Tool: email, When: "to = 'Boss@example.com'"}
	ops := catalog.Graduation{Tool: slack, When: "channel = '#ops'"}
	for _, c := range []struct {
		name string
		g    catalog.Graduation
		deed policy.Deed
		want reach
	}{
		{"a domain", domain, message(email, `{}`, "a@example.com", "b@example.com"), covers},
		{"one outside it", domain, message(email, `{}`, "a@example.com", "b@example.org"), touches},
		{"a subdomain", domain, message(email, `{}`, "a@mail.example.com"), misses},
		{"no recipient", domain, message(email, `{}`), misses},
		{"another case", boss, message(email, `{"to": "BOSS@example.com"}`, "boss@example.com"), covers},
		{"with a name", boss, message(email, `{"to": "B <boss@example.com>"}`, "boss@example.com"), covers},
		{"with a tag", boss, message(email, `{"to": "boss+x@example.com"}`, "boss+x@example.com"), touches},
		{"one of a list", boss, message(email, `{"to": "a@example.org, boss@example.com"}`, "a@example.org", "boss@example.com"), touches},
		{"in cc", boss, message(email, `{"to": "a@example.org", "cc": "boss@example.com"}`, "a@example.org", "boss@example.com"), touches},
		{"another in cc", boss, message(email, `{"to": "Boss@example.com", "cc": "a@example.org"}`, "boss@example.com", "a@example.org"), touches},
		{"someone else", boss, message(email, `{"to": "a@example.org"}`, "a@example.org"), misses},
		{"a channel", ops, message(slack, `{"channel": "#ops"}`, "#ops"), covers},
		{"without its #", ops, message(slack, `{"channel": "ops"}`, "ops"), touches},
		{"by id", ops, message(slack, `{"channel": "C0123"}`, "c0123"), touches},
		{"another channel", ops, message(slack, `{"channel": "#sales"}`, "#sales"), misses},
	} {
		wantReach(t, c.name, c.g, c.deed, c.want)
	}
}
