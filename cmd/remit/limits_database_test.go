//go:build limits

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"remit/web/webtest"
)

// signalDatabase sends a signal to every process of the shell's own embedded PostgreSQL.
func (y *yard) signalDatabase(signal syscall.Signal) {
	file, err := os.ReadFile(filepath.Join(y.data, "postgres", "postmaster.pid"))
	y.must(err)
	send := func(pids ...string) {
		for _, text := range pids {
			pid, err := strconv.Atoi(text)
			y.must(err)
			_ = syscall.Kill(pid, signal) // a backend may just have ended
		}
	}
	parent := strings.Fields(string(file))[0]
	send(parent)
	children, err := os.ReadFile(fmt.Sprintf("/proc/%s/task/%[1]s/children", parent))
	y.must(err)
	send(strings.Fields(string(children))...)
}

func (y *yard) awaitReadiness(status int) (message string) {
	y.Helper()
	if !webtest.Poll(time.Minute, func() bool {
		got, answer, _ := y.server.send(http.MethodGet, "/readyz", "", "")
		message = answer.At("error", "message").Text
		return got == status
	}) {
		y.Fatalf("/readyz never answered %d: %s", status, message)
	}
	return message
}

func TestLimitsWithAFrozenDatabase(t *testing.T) {
	y := yardIn(embedded(t))
	y.measure(func() {
		y.equal(y.call("doer", "notes_list", "{}"), "")
		y.signalDatabase(syscall.SIGSTOP)
		defer y.signalDatabase(syscall.SIGCONT)
		started := time.Now()
		var calls sync.WaitGroup
		for i := range 60 {
			tool, arguments := "notes_list", "{}"
			if i%2 == 0 {
				tool, arguments = "notes_create", `{"values":{"n":1}}`
			}
			calls.Go(func() {
				if status, answer, err := y.server.send(http.MethodPost, "/agent/tools/"+tool, y.keys["doer"], arguments); status != http.StatusServiceUnavailable {
					t.Errorf("%s answered %d %s: %v", tool, status, answer, err)
				}
			})
		}
		calls.Wait()
		y.took = time.Since(started)
		y.awaitReadiness(http.StatusServiceUnavailable)
		y.signalDatabase(syscall.SIGCONT)
		y.awaitReadiness(http.StatusOK)
		time.Sleep(2 * time.Second) // for whatever PostgreSQL had not read yet
		y.equal(y.server.call(y.keys["doer"], "notes_list", "{}").Get("rows").String(), "[]")
	}, syscall.SIGTERM)
	y.record("60 reads and writes, with PostgreSQL frozen")
}

func TestLimitsWithAFullDisk(t *testing.T) {
	s := embedded(t)
	s.must(os.Mkdir(s.data, 0o700))
	if err := syscall.Mount("tmpfs", s.data, "tmpfs", 0, "size=128m,mode=700"); err != nil {
		t.Skip("this needs the right to mount a tmpfs:", err)
	}
	t.Cleanup(func() { s.must(syscall.Unmount(s.data, syscall.MNT_DETACH)) })
	y := yardIn(s)
	y.measure(func() {
		ballast := filepath.Join(y.data, "ballast")
		if os.WriteFile(ballast, make([]byte, 128*mib), 0o600) == nil {
			t.Fatal("the disk is not full")
		}
		y.contains(y.awaitReadiness(http.StatusServiceUnavailable), "disk is full")
		y.contains(y.call("doer", "notes_create", `{"values":{"n":1}}`), "disk is full")
		y.must(os.Remove(ballast))
		y.awaitReadiness(http.StatusOK)
		y.server.call(y.keys["doer"], "notes_create", `{"values":{"n":1}}`)
	}, syscall.SIGTERM)
}
