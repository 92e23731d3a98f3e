package main

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"remit/internal/platform/exactjson"
)

func TestTheDemosCurlLineIsHeldAndApprovedTwiceOnTheSameData(t *testing.T) {
	sh := embedded(t)
	var deleted []string
	for range 2 {
		remit := sh.serve("--demo")
		curl := func(line string) exactjson.Value {
			output, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
			sh.must(err)
			answer, err := exactjson.Parse(output)
			sh.must(err)
			return answer
		}
		if strings.Contains(remit.greeting, "/setup/") {
			t.Fatal("the demo has an admin, yet offers a set-up link")
		}
		held := curl(sh.find(remit.greeting, `(curl .*invoices_delete.*)`))
		sh.equal(held.Get("status").Text, "pending")
		key, invoice := sh.find(remit.greeting, `Agent key: +(\S+)`), sh.find(remit.greeting, `-d '(.*)'`)
		remit.call(key, "invoices_get", invoice)

		token, action := sh.run("token", "create", sh.find(remit.greeting, `Sign in: +(\S+)`)), held.Get("action_uid").Text
		if waiting := remit.expect(200, http.MethodGet, "/api/apps/demo/actions?status=pending", token, "").Get("actions").Items; len(waiting) != 7 {
			t.Fatalf("%d actions wait, want the demo's six and this one", len(waiting))
		}
		remit.expect(200, http.MethodPost, "/api/apps/demo/actions/"+action+"/approve", token, "")
		result := curl(strings.Replace(sh.find(remit.greeting, `(curl .*ACTION_UID.*)`), "ACTION_UID", action, 1))
		sh.equal(result.Get("status").Text+" "+result.Get("result").Get("count").Text, "executed 1")
		deleted = append(deleted, invoice)
		for _, gone := range deleted {
			remit.expect(404, http.MethodPost, "/agent/tools/invoices_get", key, gone)
		}
		sh.must(remit.end(syscall.SIGTERM))
	}
	sh.contains(sh.run("export", "demo"), "pay_invoice")
}

func TestTheSetupLinkIsPrintedOnlyWhileThereIsNoAdmin(t *testing.T) {
	sh := external(t)
	sh.pipe(password, "user", "create", "member@example.com")
	first := sh.serve()
	sh.contains(first.greeting, first.url+"/setup/")
	sh.admin()
	second := sh.serve()
	sh.equal(second.greeting, "Remit is at "+second.url+"\n")
}

func TestLinksLeadToTheServer(t *testing.T) {
	sh := external(t)
	invite := func(sh *shell, email string) string {
		return sh.find(sh.pipe(shopFile+"members: {"+email+": {}}", "apply", "-"), `(\S+)/invite/`)
	}
	sh.equal(invite(sh, "a@example.com"), "http://127.0.0.1:8420")
	remit := sh.serve()
	sh.equal(invite(sh, "b@example.com"), remit.url)
	sh.equal(invite(sh.with("REMIT_PUBLIC_URL=https://remit.example.com/"), "c@example.com"), "https://remit.example.com")
	sh.refuses("--public-url must be", "", "user", "list", "--public-url", "remit.example.com")
	sh.refuses("choose another address with --listen", "", "serve", "--listen", strings.TrimPrefix(remit.url, "http://"))
}

func TestYourOwnDatabaseNeedsNoDataFolder(t *testing.T) {
	sh := external(t)
	sh.pipe(shopFile, "apply", "-")
	key, one, other := sh.run("key", "create", "shop", "doer"), sh.serve(), sh.serve()
	one.call(key, "items_create", `{"values": {"name": "lamp"}}`)
	sh.contains(other.call(key, "items_list", `{}`).String(), "lamp")
	if made, _ := filepath.Glob(filepath.Join(sh.home, "*")); len(made) > 0 {
		t.Fatal("files were made:", made)
	}

	absent := "postgres://remit:hunter2@/remit?host=" + sh.home
	_, stderr, _ := sh.try("", "user", "list", "--database-url", absent)
	if sh.contains(stderr, "connect to the database"); strings.Contains(stderr, "hunter2") {
		t.Fatal("the password is shown:", stderr)
	}
}

func TestTheMachinesTimeZoneMovesNothing(t *testing.T) {
	sh := external(t).with("TZ=America/Chicago", "PGTZ=America/Chicago")
	sh.pipe(shopFile, "apply", "-")
	file := filepath.Join(sh.home, "items.csv")
	sh.must(os.WriteFile(file, []byte("made_on,seen_at\n2026-03-01,2026-03-01 00:30:00\n"), 0o600))
	sh.run("import", "shop", "items", file)
	key, remit := sh.run("key", "create", "shop", "doer", "--expires", "2099-01-01"), sh.serve()
	const row = `{"made_on":"2026-03-01","seen_at":"2026-03-01T00:30:00Z"}`
	remit.call(key, "items_create", `{"values":`+row+`}`)
	sh.equal(remit.call(key, "items_list", `{"fields":["made_on","seen_at"]}`).Get("rows").String(), "["+row+","+row+"]")
	months := remit.call(key, "aggregateRecords", `{"table":"items","metrics":[{"op":"count"}],"group_by":["seen_at:month","made_on:month"]}`)
	sh.equal(months.Get("rows").String(), `[{"seen_at_month":"2026-03-01","made_on_month":"2026-03-01","count":2}]`)
	sh.contains(sh.run("key", "list"), "2099-01-01T00:00:00Z")
}
