package operation

import (
	"net/http"
	"testing"

	"remit/web/webtest"
)

func TestANodeThatStopsRecordsHowItsImportEnded(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.Apply(shop)
	site.Admin("shop")
	sabotage(site, "PERFORM pg_sleep(3)") // longer than the page waits
	site.SignIn("admin@example.com").Get("/apps/shop/import").Upload("Upload and preview", "items.csv", "name\nlamp\n").
		Press("Import", "sheet.0.into", "items").Want(http.StatusOK, "the import goes on")
	site.Stop()
	webtest.Same(t, site.Node().Value("SELECT outcome->'lines'->>0 FROM remit.uploads"), "items: 1 created, 0 updated, 0 unchanged")
}
