package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"remit/internal/platform/exactjson"
)

// What release 0.1.0 left in testdata/0.1.0.backup, for the app in 0.1.0.yaml. 0.1.0.log.jsonl is its export of the log.
const (
	releasedKey    = "rmk_z5dvcfvhiju5dd7vufgyyx4yfk" // of the agent asker
	releasedToken  = "rmt_rgigklligibk5t4cm6wdah3bx4" // of the admin
	releasedSecret = "whsec-released"
	releasedAnchor = "21:530e4aa3b2e7bdd91d5ab8bce6e35c772483ad82763f39d59f86e5895aeb3008"

	doneDelete     = "01a2d5ab-8bde-729a-a0a3-259c18c62bfa" // of a vendor, with a cascade to the vase
	heldCreate     = "01a2d5ab-8c47-7655-99cf-c79e14d1f24c" // of the desk
	heldScript     = "01a2d5ab-8ccd-70cb-856a-1e51169758c1" // that doubles the lamp's price
	heldByIBAN     = "01a2d5ab-8d61-79bb-888e-9601ad2532eb" // an update whose filter holds a redacted value
	heldQuestion   = "01a2d5ab-8ddb-7d5d-869b-17895c48ba54"
	delayedMessage = "01a2d5ab-8e6f-7cfe-a070-074c43b2b062"
	waitingRun     = "01a2d5ab-8f07-7d40-80f2-542c777803b2" // whose held step restocks the chair
)

// restored restores a backup from testdata. Its log must give the export that is beside it, and hold the anchor.
func restored(t *testing.T, name, anchor string) *shell {
	s := embedded(t)
	s = s.with("REMIT_DATABASE_URL="+emptyDatabase(s), "REMIT_SECRET_KEY="+strings.Repeat("k", 44))
	file, err := filepath.Abs("testdata/" + name)
	s.must(err)
	s.run("restore", file+".backup")
	export, err := os.ReadFile(file + ".log.jsonl")
	s.must(err)
	s.equal(s.run("log", "export"), strings.TrimSpace(string(export)))
	s.run("log", "verify", "--anchor", anchor)
	return s
}

// This backup is the other some time later: its delete was undone, the log was pruned, and then the undo was undone.
func TestAPrunedLogOfTheFirstReleaseGoesOn(t *testing.T) {
	const anchor, lastUndo = "27:47236fef19976282e0191632c2c44dcf141281ddcef14e10d133ae57d5b78f42", "01a2d62d-2cfb-7c7d-b762-3c36a8f564f5"
	s := restored(t, "0.1.0-pruned", anchor)
	site := s.serve()
	site.expect(http.StatusOK, http.MethodPost, "/api/apps/shop/actions/"+lastUndo+"/undo", releasedToken, "")
	deleted := site.expect(http.StatusOK, http.MethodGet, "/api/apps/shop/actions/"+doneDelete, releasedToken, "").Get("action")
	s.equal(deleted.Get("status").Text+" "+deleted.Get("pruned").String(), "undone true")
	s.run("log", "verify", "--anchor", anchor, "--anchor", releasedAnchor)
}

func TestABackupOfTheFirstReleaseOpensWhole(t *testing.T) {
	s := restored(t, "0.1.0", releasedAnchor)
	site := s.serve()
	api := func(method, path, body string) exactjson.Value {
		t.Helper()
		return site.expect(http.StatusOK, method, "/api/apps/shop/"+path, releasedToken, body)
	}
	s.pipe(password, "user", "password", "guest@example.com")
	blind := site.expect(http.StatusOK, http.MethodGet, "/api/apps/shop/actions/"+heldByIBAN, s.run("token", "create", "guest@example.com"), "")
	s.equal(blind.At("action", "arguments").String()+" "+blind.At("action", "changes", "0", "after", "name").Text, "null Acme Ltd")

	step := api(http.MethodGet, "runs/"+waitingRun, "").At("run", "steps", "1", "action_uid").Text
	for _, held := range []string{heldCreate, heldScript, heldByIBAN, step} {
		api(http.MethodPost, "actions/"+held+"/approve", "")
	}
	s.equal(api(http.MethodPost, "actions/"+heldQuestion+"/answer", `{"answer": "yes"}`).At("result", "answer").Text, "yes")
	s.equal(api(http.MethodGet, "actions/"+delayedMessage, "").At("action", "status").Text, "running")
	api(http.MethodPost, "actions/"+doneDelete+"/undo", "")

	const hook = `{"name": "stool"}`
	mac := hmac.New(sha256.New, []byte(releasedSecret))
	mac.Write([]byte(hook))
	_, fired, err := site.send(http.MethodPost, "/shop/hooks/hook", "", hook, "X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	s.must(err)
	for _, run := range []string{waitingRun, fired.Get("run_uid").Text} {
		s.eventually("the run ends", func() bool { return api(http.MethodGet, "runs/"+run, "").At("run", "status").Text == "completed" })
	}

	var items []string
	for _, row := range site.call(releasedKey, "items_list", `{"fields": ["name", "price", "stock", "vendor.name"], "sort": "name"}`).Get("rows").Items {
		items = append(items, strings.Join(strings.Fields(strings.Join(row.Strings(), " ")), " "))
	}
	s.equal(strings.Join(items, ", "), "chair 50, desk, lamp 39.80 Acme Ltd, rug, stool, vase 9007199254740993.5 Gone")
	s.run("log", "verify", "--anchor", releasedAnchor)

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
