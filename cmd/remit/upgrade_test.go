package main

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// The backup was written by a Remit that knew 9 migrations. It has the app shop, an admin, an invited member, a secret,
// the row lamp, and a held call of asker's to add the row desk.
func TestADatabaseOfAnEarlierReleaseOpensWhole(t *testing.T) {
	const key, held = "rmk_lxagixd4h4cy4kmmjmba2wtnil", "01a2b242-bd71-747e-9822-cb067cfaebde"
	s := embedded(t)
	address := emptyDatabase(s)
	s = s.with("REMIT_DATABASE_URL="+address, "REMIT_SECRET_KEY="+strings.Repeat("k", 44))
	file, err := filepath.Abs("testdata/schema9.backup")
	s.must(err)
	s.run("restore", file)
	s.execute(address, "UPDATE remit.actions SET expires_at = now() + interval '1 day' WHERE status = 'pending'")

	site := s.serve()
	s.equal(site.greeting, "Remit is at "+site.url+"\n")
	s.find(s.run("user", "list"), `(guest@example.com +member +invited .*\nroot@example.com +admin +active)`)
	s.contains(s.run("secret", "list"), "stripe")
	site.expect(http.StatusOK, http.MethodPost, "/api/apps/shop/actions/"+held+"/approve", s.run("token", "create", "root@example.com"), "")
	s.equal(site.call(key, "items_list", `{"fields":["name"],"sort":"name"}`).Get("rows").String(), `[{"name":"desk"},{"name":"lamp"}]`)
	s.run("log", "verify", "--anchor", "7:1f24ae0f54b365c24eaa7a3f1df7706bd5818dd602d0494c07cfd4574cebdf33")

	browser := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := browser.PostForm(site.url+"/login", url.Values{"email": {"root@example.com"}, "password": {password}})
	s.must(err)
	defer response.Body.Close()
	s.equal(response.Status, "303 See Other")
}

func TestProcessesThatStartAtOnceOnAnEmptyDatabaseAllMigrateIt(t *testing.T) {
	s := embedded(t)
	s = s.with("REMIT_DATABASE_URL=" + emptyDatabase(s))
	var started sync.WaitGroup
	for range 4 {
		started.Go(func() {
			if _, stderr, err := s.try(shopFile, "apply", "-"); err != nil {
				t.Error(err, stderr)
			}
		})
	}
	started.Wait()
}
