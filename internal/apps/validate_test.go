package apps_test

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/platform/fault"
)

func TestAnAppThatMakesNoSenseIsRefusedAtItsLine(t *testing.T) {
	s := newSite(t)
	const items = "tables: {items: {columns: {price: decimal}}}\n"
	column := func(text string) string { return "tables:\n  t:\n    columns: {" + text + "}" }
	endpoint := func(name, action, tool string) string {
		return "\n  " + name + ": {action: '" + action + "', forward: {url: 'https://a.example'}, expose: {description: Does it., tool: " + tool + "}}"
	}
	for _, c := range []struct{ text, why string }{
		{"tables: {tools: }", `line 2: tables.tools: the name "tools" is reserved`},
		{"tables: {Items: }", "must start with a letter"},
		{column("uid: text"), `line 4: tables.t.columns.uid: the name "uid" is reserved`},
		{column("Created_At: text"), "reserved"},
		{column("Unit Price: text"), "as unit_price does"},
		{column("größe: text"), "must start with a letter"},
		{column("name: text, Name: text"), "twice"},
		{column("c: string"), `no type "string"`},
		{column("c: enum"), "needs a list of values"},
		{column("c: {type: date, default: 2026-02-30}"), "real date"},
		{column("c: {type: reference, table: t}"), "must end in _uid"},
		{column("c_uid: {type: reference, table: absent}"), `no table "absent"`},
		{"timezone: Berlin", "line 2: timezone"},
		{items + "roles: {r: {grants: [item:list]}}", `line 3: roles.r.grants: "item:list" is not something that this app can grant; did you mean "items:list"?`},
		{items + "roles: {r: {rows: {items: cost < 5}}}", "cost"},
		{items + "roles: {r: {rows: {items: }}}", "is empty"},
		{items + `roles: {r: {rows: {items: "'\0' = 'a'"}}}`, "NUL"},
		{items + "roles: {r: {redact: {items: [prize]}}}", `did you mean "price"`},
		{"agents: {a: {roles: [absent]}}", `no role "absent"`},
		{"members:\n  a@example.com:\n  A@example.com:", "line 4: members.A@example.com"},
		{items + "endpoints:" + endpoint("e", "a:b", "items_get"), "line 4: endpoints.e.expose.tool: items_get is already the name of a tool of the table items"},
		{"endpoints:" + endpoint("e", "a:b", "awaitApproval"), "one of Remit's own tools"},
		{"endpoints:" + endpoint("e", "a:b", "go") + endpoint("f", "a:c", "go"), "the tool of the endpoint e"},
		{items + "endpoints:" + endpoint("e", "items:delete", "go"), "the table's own operation"},
		{"endpoints:" + endpoint("e", "approvals:decide", "go"), "mean something else"},
	} {
		s.refuses(c.text, c.why)
	}
	for _, slug := range []string{"api", "login", "Shop", "a/b", strings.Repeat("a", 41)} {
		if _, err := s.store.Apply(t.Context(), audit.Actor{}, &catalog.App{Slug: slug}, apps.Options{}); !fault.Is(err, fault.Invalid) {
			t.Errorf("the slug %s gave %v", slug, err)
		}
	}
}
