package apps_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/apps/appfile"
	"remit/internal/platform/exactjson"
)

// Each random app is applied over the one before, so the schema changes in many ways too.
func TestApplyingAnExportChangesNothing(t *testing.T) {
	s := newSite(t)
	for seed := range uint64(60) {
		plan, err := s.store.Apply(t.Context(), audit.Actor{}, dice{rand.New(rand.NewPCG(seed, 0))}.app(), apps.Options{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		file, err := appfile.Export(plan.After)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if again, err := s.try(string(file), apps.Options{}); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, file)
		} else if len(again.Steps) > 0 || again.After.Version != plan.After.Version {
			t.Fatalf("seed %d: %v\n%s\n%s", seed, again.Steps, plan.After.Encode(), again.After.Encode())
		}
	}
}

type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) flip() bool { return d.IntN(2) == 0 }

func (d dice) some(choices ...string) (chosen []string) {
	for _, i := range d.Perm(len(choices))[:d.IntN(len(choices)+1)] {
		chosen = append(chosen, choices[i])
	}
	return chosen
}

// text is made of what YAML or SQL would take for something else.
func (d dice) text() (text string) {
	for range d.IntN(4) {
		text += d.pick("null", "~", "no", "007", "1e3", "2026-01-01", " ", "\t", "\n", "\r\n", ": ", " #", "- ", "'", `"`, `\`, ",", "{{ now }}", "[", "*a", "&a", "!", "<<",
			"|", "%s", "?", "$$", "---", "ö", "👩", "\u00a0", "\u0085", "\u2028", "\uFEFF", "\x1b", "word")
	}
	return text
}

func (d dice) column(name string) *catalog.Column {
	c := &catalog.Column{Name: name, Type: catalog.Types()[d.IntN(len(catalog.Types())-1)], Description: d.text(), Required: d.flip()}
	if c.Type == catalog.TypeEnum {
		c.Values = []string{"a" + d.text(), d.text() + "z"}
	}
	if d.flip() {
		c.Default = new(map[catalog.Type]string{
			catalog.TypeText: d.text(), catalog.TypeInteger: "-9007199254740993", catalog.TypeDecimal: d.pick("1.50", "100000000.00000001", "3"),
			catalog.TypeBoolean: "false", catalog.TypeDate: "2026-03-01", catalog.TypeTimestamp: "2026-03-01T09:30:00+01:00",
			catalog.TypeEnum: strings.Join(c.Values[:len(c.Values)/2], ""), catalog.TypeJSON: d.pick("null", `{"a":[1.10]}`, exactjson.Text(d.text()).String()),
		}[c.Type])
	}
	return c
}

func (d dice) app() *catalog.App {
	app := &catalog.App{Slug: "shop", Name: d.text(), Timezone: d.pick("", "Asia/Tokyo"), ApprovalExpiry: d.pick("", "2d")}
	role := &catalog.Role{Name: d.pick("no", "null"), Description: d.text(), Rows: map[string]string{}, Redact: map[string][]string{}, Readonly: map[string][]string{}}
	names := d.some("order", "user", "true", strings.Repeat("long", 15))
	for _, name := range names {
		table := &catalog.Table{Name: name, Description: d.text(), Locks: catalog.Ops()[:d.IntN(3)], Columns: []*catalog.Column{}}
		for _, name := range d.some("select", "null", "y", "Mixed") {
			column := d.column(name)
			column.Unique, column.Index = column.Type != catalog.TypeJSON && d.flip(), column.Type != catalog.TypeJSON && d.flip()
			table.Columns = append(table.Columns, column)
		}
		if d.flip() {
			table.Columns = append(table.Columns, &catalog.Column{Name: "other_uid", Type: catalog.TypeReference, Table: d.pick(names...)})
			role.Rows[name] = "other_uid = null or 'a: #' = 'b'"
		}
		role.Grants = append(role.Grants, d.some(name+":*", name+":get")...)
		role.Redact[name], role.Readonly[name] = d.some(catalog.Names(table.Columns)...), d.some(catalog.Names(table.Columns)...)
		app.Tables = append(app.Tables, table)
	}
	app.Roles = []*catalog.Role{role}
	for _, name := range d.some("off", "b") {
		app.Agents = append(app.Agents, &catalog.Agent{Name: name, Instructions: d.text(), Roles: d.some(role.Name), AutoApprove: d.flip()})
		app.Members = append(app.Members, &catalog.Member{Email: name + "+X@example.com", Roles: d.some(role.Name)})
		endpoint := &catalog.Endpoint{Name: name, Action: "do:" + name, Input: []*catalog.Column{d.column("in")}}
		if d.flip() {
			endpoint.Script = fmt.Sprintf("%sdef handle(input):%s\treturn %q%s", d.pick("", "\n", " # note\n"), d.pick("\n", " \r\n"), d.text(), d.pick("", "\n", "\n\n"))
			endpoint.Expose = &catalog.Exposure{Tool: name, Description: d.text() + "."}
		} else {
			endpoint.Forward = &catalog.Forward{URL: "https://a.example/{{ secrets.a }}", Headers: map[string]string{"X-Key": d.pick("", "{{ secrets.a }}", "1")}}
		}
		app.Endpoints = append(app.Endpoints, endpoint)
	}
	return app
}
