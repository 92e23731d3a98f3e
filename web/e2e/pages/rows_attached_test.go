package pages

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/apps/importer"
	"remit/internal/platform/expect"
	"remit/web/webtest"
)

const teamSQL = `
CREATE TABLE public.makers (id serial PRIMARY KEY, name text UNIQUE NOT NULL);
CREATE TABLE public.parts (id serial PRIMARY KEY, code text UNIQUE NOT NULL, price numeric(8,2) CHECK (price > 0),
	stock integer NOT NULL DEFAULT 7, maker_id integer REFERENCES public.makers);
INSERT INTO public.makers (name) VALUES ('Acme'), ('Bolt');
INSERT INTO public.parts (code, price, stock) VALUES ('a', 1.5, 1), ('b', 2, 2)`

func TestAnImportFillsAnAttachedTable(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"", "erp"} {
		t.Run("source="+source, func(t *testing.T) {
			t.Parallel()
			site := webtest.New(t)
			value, prefix := func(sql string) string { return site.Value(sql) }, "attach: public."
			if source == "" {
				site.Exec(teamSQL)
			} else {
				value, prefix = site.Source(t, source, teamSQL).Value, "source: erp, attach: public."
			}
			file := func(parts, rest string) string {
				return "app: shop\nname: Shop\nroles: {boss: {}}\ntables:\n  makers: {" + prefix + "makers}\n  parts: {" + prefix + "parts" + parts + "}\n" +
					"  notes: {columns: {maker: text}}\n" + rest
			}
			site.Apply(file("", ""))
			site.Admin("shop")
			admin := site.SignIn("admin@example.com")
			const parts, untouched = "SELECT string_agg(concat_ws(':', code, price, stock, maker_id), ' ' ORDER BY code) FROM public.parts", "a:1.50:1 b:2.00:2"
			refused := func(content, want string) {
				t.Helper()
				path := filepath.Join(t.TempDir(), "parts.csv")
				site.Must(os.WriteFile(path, []byte(content), 0o600))
				job := importer.Job{Path: path, App: site.App("shop").UID, Targets: []importer.Target{{Table: "parts", Key: "code"}}, Commit: site.Gate.Commit}
				_, err := importer.Import(t.Context(), site.DB, site.Apps, audit.Actor{}, job)
				expect.Error(t, err, want)
				expect.Same(t, value(parts), untouched)
			}
			refused("code,price\na,9\nc,1\nd,-1\n", "line 4")
			refused("code,maker\nc,Nut\n", `no row of makers has the name "Nut"`)
			refused("code,price\nc,1\nc,2\n", `line 2 has "c" too`)
			refused("code,price\n"+strings.Repeat("x,1\n", 10_001), "at most 10,000 rows")
			site.WantValue("0", "SELECT count(*) FROM remit.journal")

			done := admin.Get("/apps/shop/import?table=parts").Upload("Upload and preview", "parts.csv", "code,price,stock,maker\na,1.5,1,\nb,3,2,bolt\nc,4,,Acme\n").
				Press("Import", "sheet.0.key", "code").Until("1 created, 1 updated, 1 unchanged")
			expect.Same(t, value(parts), "a:1.50:1 b:3.00:2:2 c:4.00:7:1")
			site.WantValue("executed 2", "SELECT status || ' ' || row_count FROM remit.actions WHERE kind = 'import'")
			admin.Get("/apps/shop/tables/parts").Want(200, "8.50").Press("Apply", "search", "bol").Want(200, "1 row")
			done.Press("Undo this import").Want(200, "Undone")
			expect.Same(t, value(parts), untouched)

			site.Exec("INSERT INTO app_shop.notes (maker) VALUES (' bolt'), ('Nut')")
			admin.Get("/apps/shop/tables/notes/columns/maker/link?to=makers").Want(200, "Nut 1 No maker").Press("Link 1 row").
				Press("Apply", "search", "Bolt").Want(200, "1 row").Follow("Bolt").Want(200)

			site.Apply(file(", locks: [update]", ""))
			refused("code,price\nc,1\na,9\n", "update is locked")
			site.Apply(file("", "rules:\n  dear: {table: parts, when: new.price > 100, approvers: [boss]}\n"))
			refused("code,price\nc,101\n", "the rule dear")
		})
	}
}
