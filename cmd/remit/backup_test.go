package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"remit/internal/platform/postgres/pgtest"
)

const mailingShop = `
app: shop
tables:
  items:
    columns: {name: text}
roles:
  keeper: {grants: ["items:*", "tools:send_email"]}
agents:
  doer: {roles: [keeper], auto_approve: true}
graduations: [{tool: send_email, tier: auto_with_undo}]
`

func TestABackupComesBackWholeAndSendsNothingAgain(t *testing.T) {
	const mail = `{"to":"ann@example.com","subject":"Hello","body":"Hi"}`
	s := embedded(t).with("REMIT_SECRET_KEY=" + strings.Repeat("k", 44))
	s.must(os.WriteFile(filepath.Join(s.home, "shop.yaml"), []byte(mailingShop), 0o600))
	s.run("apply", "shop.yaml")
	key, first := s.run("key", "create", "shop", "doer"), s.serve()
	first.url += "/shop"
	first.call(key, "items_create", `{"values":{"name":"Zoë\n\\."}}`)
	rows := first.call(key, "items_list", "{}").String()
	queued := first.expect(http.StatusAccepted, http.MethodPost, "/agent/tools/send_email", key, mail).Get("action_uid").Text
	s.run("backup", "saved")
	first.call(key, "items_create", `{"values":{"name":"too late"}}`)
	s.refuses("already holds an installation", "", "restore", "saved")
	s.must(first.end(syscall.SIGTERM))

	restored := s.with("REMIT_DATA=" + filepath.Join(s.home, "other"))
	whole, err := os.ReadFile(filepath.Join(s.home, "saved"))
	s.must(err)
	s.must(os.WriteFile(filepath.Join(s.home, "cut"), whole[:len(whole)-200], 0o600))
	restored.refuses("nothing was restored", "", "restore", "cut")
	restored.refuses("nothing was restored", "", "restore", "shop.yaml")
	restored.refuses("no installation to back up", "", "backup", "saved")
	s.refuses("missing: no such file or directory", "", "backup", "missing/saved")
	restored.run("restore", "saved")
	s.equal(restored.run("export", "shop"), s.run("export", "shop"))

	address := emptyDatabase(s)
	moved := s.with("REMIT_DATABASE_URL=" + address + "&pool_max_conns=5")
	moved.run("restore", "saved")
	s.execute(address, "UPDATE remit.actions SET send_at = now() WHERE status = 'running'; UPDATE remit.river_job SET scheduled_at = now()")
	second := moved.serve()
	second.url += "/shop"
	s.equal(second.call(key, "items_list", "{}").String(), rows)
	second.call(key, "items_create", `{"values":{"name":"after"}}`)
	s.eventually("the queued message has ended", func() bool {
		_, answer, err := second.send(http.MethodGet, "/agent/actions/"+queued, key, "")
		s.must(err)
		if status := answer.Get("status").Text; status != "running" {
			s.equal(status, "unknown")
			return true
		}
		return false
	})
	moved.run("log", "verify")
}

func TestARestoredPlaybookRepeatsNoMessage(t *testing.T) {
	address := pgtest.URL(t)
	s := embedded(t).with("REMIT_DATABASE_URL=" + address)
	const mail = "steps: [{tool: send_email, to: ann@example.com, subject: Hello, body: Hi}]"
	s.pipe(strings.Replace(mailingShop, "auto_with_undo", "auto", 1)+`playbooks:
  tell: {agent: doer, trigger: {type: data_change, collection: items}, `+mail+`}
  daily: {agent: doer, trigger: {type: schedule, cron: "0 0 1 1 *"}, `+mail+"}", "apply", "-")
	s.execute(address, `INSERT INTO app_shop.items (name) VALUES ('before');
		INSERT INTO remit.playbook_states (app_uid, playbook, schedule, next_at) SELECT uid, 'daily', '0 0 1 1 * UTC false', now() FROM remit.apps`)
	token := s.admin()
	s.run("backup", "saved")

	address = emptyDatabase(s)
	moved := s.with("REMIT_DATABASE_URL=" + address)
	moved.run("restore", "saved")
	site := moved.serve()
	await := func(want string) {
		s.eventually("the messages are "+want, func() bool {
			var statuses []string
			for _, action := range site.expect(http.StatusOK, http.MethodGet, "/api/apps/shop/actions?tool=send_email", token, "").Get("actions").Items {
				statuses = append(statuses, action.Get("status").Text)
			}
			return strings.Join(statuses, " ") == want
		})
	}
	await("unknown")
	s.execute(address, "INSERT INTO app_shop.items (name) VALUES ('after')")
	await("executed unknown")
}

// A restore gives every table another OID.
func TestACascadeBeyondAttachedTablesIsStillNoticedAfterARestore(t *testing.T) {
	address := pgtest.URL(t)
	s := embedded(t).with("REMIT_DATABASE_URL=" + address)
	s.execute(address, `CREATE TABLE public.items (id int PRIMARY KEY); CREATE TABLE public.labels (item int REFERENCES public.items ON DELETE CASCADE);
		INSERT INTO public.items VALUES (1); INSERT INTO public.labels VALUES (1)`)
	s.pipe(strings.NewReplacer("columns: {name: text}", "attach: public.items", "auto_approve: true", "auto_approve: false").Replace(mailingShop), "apply", "-")
	key, token := s.run("key", "create", "shop", "doer"), s.admin()
	s.run("backup", "saved")

	moved := s.with("REMIT_DATABASE_URL=" + emptyDatabase(s))
	moved.run("restore", "saved")
	site := moved.serve()
	uid := site.expect(http.StatusOK, http.MethodPost, "/shop/agent/tools/items_list", key, "{}").Get("result").Get("rows").Items[0].Get("uid").Text
	removal := site.expect(http.StatusAccepted, http.MethodPost, "/shop/agent/tools/items_delete", key, `{"uid":"`+uid+`","deleteStrategy":"cascade"}`).Get("action_uid").Text
	site.expect(http.StatusOK, http.MethodPost, "/api/apps/shop/actions/"+removal+"/approve", token, "{}")
	s.contains(site.expect(http.StatusConflict, http.MethodPost, "/api/apps/shop/actions/"+removal+"/undo", token, "{}").String(), "public.labels")
}

func emptyDatabase(s *shell) string {
	address := pgtest.URL(s.T)
	s.execute(address, "DROP SCHEMA remit CASCADE")
	return address
}
