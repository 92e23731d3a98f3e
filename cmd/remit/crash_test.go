package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

// Nothing acknowledged is lost to a crash, whichever processes it takes.
func TestPromise6(t *testing.T) {
	sh := embedded(t)
	sh.pipe(shopFile, "apply", "-")
	remit := sh.serve()
	token, doer, asker := sh.admin(), sh.run("key", "create", "shop", "doer"), sh.run("key", "create", "shop", "asker")

	killRemit := func() { _ = remit.end(syscall.SIGKILL) }
	// The watcher goes first, so that it cannot start another PostgreSQL in between.
	killDatabase := func() {
		postmaster := sh.postmaster()
		sh.kill(sh.parent(postmaster))
		sh.kill(postmaster)
	}
	var written ledger
	for _, crash := range []struct {
		name    string
		strike  func()
		restart bool
	}{
		{"Remit", killRemit, true},
		{"PostgreSQL", func() { sh.kill(sh.postmaster()) }, false},
		{"PostgreSQL and its watcher", killDatabase, false},
		{"everything", func() { killDatabase(); killRemit() }, true},
	} {
		t.Log("kill -9 of", crash.name)
		held := remit.expect(202, http.MethodPost, "/agent/tools/items_create", asker, fmt.Sprintf(`{"values":{"name":%q}}`, crash.name))
		before := sh.postmaster()
		written.during(remit, doer, crash.strike)
		if crash.restart {
			remit = sh.serve()
		} else {
			sh.eventually("PostgreSQL is started again", func() bool { return !slices.Contains([]int{0, before}, sh.postmaster()) })
		}
		remit.expect(200, http.MethodPost, "/api/apps/shop/actions/"+held.Get("action_uid").Text+"/approve", token, "")
		if rows := remit.call(doer, "items_list", fmt.Sprintf(`{"filter":"name = '%s'"}`, crash.name)).Get("rows").Items; len(rows) != 1 {
			t.Fatalf("the approved action wrote %d rows", len(rows))
		}
	}
	written.acknowledged.Range(func(row, action any) bool {
		remit.call(doer, "items_get", fmt.Sprintf(`{"uid":%q}`, row))
		sh.equal(remit.expect(200, http.MethodGet, fmt.Sprint("/agent/actions/", action), doer, "").Get("status").Text, "executed")
		return true
	})

	postmaster := sh.postmaster()
	killRemit()
	sh.eventually("PostgreSQL stops with its last user", func() bool { return syscall.Kill(postmaster, 0) != nil })
}

// ledger holds the writes that were answered as done: the action's uid by the row's.
type ledger struct{ acknowledged sync.Map }

// during strikes while several clients write, and returns once they have felt it.
func (l *ledger) during(remit *server, key string, strike func()) {
	var writers sync.WaitGroup
	var count, failed atomic.Int64
	var over atomic.Bool
	defer writers.Wait()
	defer over.Store(true)
	for range 4 {
		writers.Go(func() {
			for !over.Load() {
				if status, answer, err := remit.send(http.MethodPost, "/agent/tools/items_create", key, `{"values":{"name":"load"}}`); err == nil && status == http.StatusOK {
					l.acknowledged.Store(answer.Get("result").Get("row").Get("uid").Text, answer.Get("action_uid").Text)
					count.Add(1)
				} else {
					failed.Add(1)
				}
			}
		})
	}
	remit.eventually("writes are under way", func() bool { return count.Load() >= 25 })
	strike()
	remit.eventually("the crash is felt", func() bool { return failed.Load() > 0 })
}

// postmaster is the process id of the embedded PostgreSQL, or zero if it has none on file.
func (s *shell) postmaster() (pid int) {
	text, _ := os.ReadFile(filepath.Join(s.data, "postgres", "postmaster.pid"))
	_, _ = fmt.Sscan(string(text), &pid)
	return pid
}

func (s *shell) kill(pid int) {
	s.Helper()
	if pid <= 1 {
		s.Fatalf("%d is not a process of this test", pid)
	}
	s.must(syscall.Kill(pid, syscall.SIGKILL))
}

func (s *shell) parent(pid int) int {
	s.Helper()
	output, err := exec.CommandContext(s.Context(), "ps", "-o", "ppid=", "-p", strconv.Itoa(pid)).Output()
	s.must(err)
	parent, err := strconv.Atoi(strings.TrimSpace(string(output)))
	s.must(err)
	return parent
}

func TestPromise7AnApprovalSurvivesAKill(t *testing.T) {
	sh := embedded(t)
	sh.pipe(shopFile+"members: {kim@example.com: {roles: [keeper]}, lee@example.com: {roles: [keeper]}}\n"+
		"rules: {two: {table: items, approvers: [keeper], approvals: 2}}", "apply", "-")
	remit := sh.serve()
	doer, kim, lee := sh.run("key", "create", "shop", "doer"), sh.run("token", "create", "kim@example.com"), sh.run("token", "create", "lee@example.com")
	held := remit.expect(202, http.MethodPost, "/agent/tools/items_create", doer, `{"values":{"name":"lamp"}}`).Get("action_uid").Text
	approve := "/api/apps/shop/actions/" + held + "/approve"
	remit.expect(202, http.MethodPost, approve, kim, "")

	_ = remit.end(syscall.SIGKILL)
	remit = sh.serve()
	remit.expect(409, http.MethodPost, approve, kim, "")
	sh.equal(remit.call(doer, "items_list", "{}").Get("rows").String(), "[]")
	sh.equal(remit.expect(200, http.MethodPost, approve, lee, "").Get("status").Text, "executed")
	sh.equal(remit.call(doer, "items_list", "{}").At("rows", "0", "name").Text, "lamp")
}
