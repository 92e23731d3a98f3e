//go:build limits

package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/node/nodetest"
	"remit/internal/platform/postgres/pgtest"
	"remit/web/webtest"
)

const (
	kib, mib = 1 << 10, 1 << 20
	// memoryCap is each process's RLIMIT_DATA.
	memoryCap = 512 * mib
)

const limitsFile = `
app: yard
tables:
  notes: {columns: {n: integer, body: text, extra: json}}
  naps: {columns: {seconds: integer}}
  pages: {columns: {body: text}}
roles:
  all: {grants: ["notes:*", "naps:*", "pages:*", yard:work]}
agents:
  doer: {roles: [all], auto_approve: true}
  asker: {roles: [all]}
  reader: {roles: [all]}
playbooks:
  count:
    agent: doer
    trigger: {type: data_change, collection: pages, on: [update]}
    steps: [{tool: naps_create, values: {seconds: 0}}]
endpoints:
  work:
    action: yard:work
    input: {nap: integer, spins: integer, mebibytes: integer}
    expose: {tool: work, description: Use time and memory.}
    script: |
      def handle(input):
          db.create("naps", {"seconds": input["nap"]})
          kept = ["x" * (1 << 20) for _ in range(input["mebibytes"])]
          for _ in range(input["spins"]):
              pass
          return len(kept)
`

const nap = `
	CREATE FUNCTION public.nap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_sleep(NEW.seconds); RETURN NEW; END $$;
	CREATE TRIGGER nap BEFORE INSERT ON app_yard.naps FOR EACH ROW EXECUTE FUNCTION public.nap()`

// limit is tried at two sizes. try returns the refusal, or nothing if Remit took that size.
type limit struct {
	name, refusal string
	under, over   int
	try           func(y *yard, size int) string
}

func padded(size int, open, filler, end string) string {
	text := open + strings.Repeat(filler, (size-len(open+end))/len(filler)) + end
	return text + strings.Repeat(" ", size-len(text))
}

func limits() []limit {
	work := func(y *yard, nap, spins, mebibytes int) string {
		return y.call("doer", "work", fmt.Sprintf(`{"nap":%d,"spins":%d,"mebibytes":%d}`, nap, spins, mebibytes))
	}
	return []limit{
		{"one text", "4 MiB", 4 * mib, 4*mib + 1, func(y *yard, size int) string {
			return y.call("doer", "notes_create", padded(size, `{"values":{"body":"`, "x", `"}}`))
		}},
		{"two million numbers", "4 MiB", 4 * mib, 4*mib + 1, func(y *yard, size int) string {
			return y.call("doer", "notes_create", padded(size, `{"values":{"extra":[`, "0,", `0]}}`))
		}},
		{"lists", "64", 64, 65, func(y *yard, depth int) string {
			return y.call("doer", "notes_update", `{"filter":"n = 1","values":{"extra":`+strings.Repeat("[", depth-2)+strings.Repeat("]", depth-2)+`}}`)
		}},
		{"parentheses", "64", 64, 65, func(y *yard, depth int) string {
			return y.call("doer", "notes_list", `{"filter":"`+strings.Repeat("(", depth)+"n = 1"+strings.Repeat(")", depth)+`"}`)
		}},
		{"IN with 8,000 values", "16 KiB", 16 * kib, 16*kib + 1, func(y *yard, size int) string {
			return y.call("doer", "notes_list", `{"filter":"`+padded(size, "n IN (", "1,", "1)")+`"}`)
		}},
		{"rows of 4 KB", "1000", 1000, 1001, func(y *yard, rows int) string {
			row := `{"body":"` + strings.Repeat("x", 4000) + `"}`
			return y.call("doer", "notes_create", `{"rows":[`+strings.Repeat(row+",", rows-1)+row+`]}`)
		}},
		{"rows of 1 KiB, held and approved", "10,000", 10_000, 10_001, func(y *yard, rows int) string {
			y.fill(rows, kib)
			if refusal := y.call("asker", "notes_update", `{"filter":"n > 0","values":{"n":0}}`); refusal != "" {
				return refusal
			}
			return y.post(y.token, "/api/apps/yard/actions/"+y.action+"/approve", "")
		}},
		{"rows of 10 KB, held, approved and undone", "32 MiB", 1640, 1660, func(y *yard, rows int) string {
			y.fill(rows, 10_000)
			if refusal := y.call("asker", "notes_update", `{"filter":"n > 0","values":{"n":0}}`); refusal != "" {
				return refusal
			}
			action := "/api/apps/yard/actions/" + y.action
			return y.post(y.token, action+"/approve", "") + y.post(y.token, action+"/undo", "")
		}},
		{"16 s and 14 s", "15 seconds", 14, 16, func(y *yard, seconds int) string {
			return y.call("doer", "naps_create", fmt.Sprintf(`{"values":{"seconds":%d}}`, seconds))
		}},
		{"an endless loop, and 4 s", "5 s", 0, 1 << 40, func(y *yard, spins int) string { return work(y, 4, spins, 0) }},
		{"136 MiB and 120 MiB", "128 MiB", 120, 136, func(y *yard, mebibytes int) string { return work(y, 0, 1_000_000, mebibytes) }},
		{"the last call", "1,000", 1000, 1001, func(y *yard, calls int) (refusal string) {
			for n := 0; n < calls && refusal == ""; n++ {
				y.took = 0
				refusal = y.call("asker", "notes_create", fmt.Sprintf(`{"values":{"n":%d}}`, n))
			}
			return refusal
		}},
		{"an uploaded CSV, rows of 1 KB", "100 MiB", 100 * mib, 100*mib + 1, (*yard).upload},
		{"a CSV file, rows of 1 KB", "1 GiB", 1024 * mib, 1024*mib + 1, (*yard).importFile},
	}
}

// TestLimits tries bin/remit just under and just over each limit, each time on a new server, and writes the figures
// into docs/reference/limits.md.
func TestLimits(t *testing.T) {
	for _, limit := range limits() {
		t.Run(limit.name, func(t *testing.T) {
			y := newYard(t)
			defer y.record(limit.name)
			y.measure(func() {
				y.contains(limit.try(y, limit.over), limit.refusal)
				y.sql("TRUNCATE app_yard.notes; UPDATE remit.actions SET status = 'cancelled' WHERE status = 'pending'")
			}, syscall.SIGTERM)
			y.measure(func() { y.equal(limit.try(y, limit.under), "") }, syscall.SIGTERM)
		})
	}
	t.Run("list", func(t *testing.T) {
		y := newYard(t)
		defer y.record("1,000 rows of 1 MiB")
		y.fill(1000, mib)
		y.measure(func() {
			started := time.Now()
			page := y.server.call(y.keys["doer"], "notes_list", `{"limit":1000}`)
			if y.took = time.Since(started); len(page.String()) > 260*kib || !page.Get("next_cursor").Given() {
				t.Errorf("a page has %d bytes, and the cursor %s", len(page.String()), page.Get("next_cursor"))
			}
		}, syscall.SIGTERM)
		y.cells = append(y.cells, "")
	})
}

// yard is bin/remit under the memory cap.
type yard struct {
	*shell
	server        *server
	db            *pgx.Conn
	keys          map[string]string
	token, action string

	// took and peak are of the try under way, and cells are those of the tries before.
	mu    sync.Mutex
	took  time.Duration
	peak  int
	cells []string
}

func newYard(t *testing.T) *yard {
	s, address := embedded(t), pgtest.URL(t)
	y := yardIn(s.with("REMIT_DATABASE_URL=" + address))
	var err error
	y.db, err = pgx.Connect(t.Context(), address)
	y.must(err)
	y.sql(nap)
	return y
}

// yardIn is a yard with no connection of its own to the database.
func yardIn(s *shell) *yard {
	y := &yard{shell: s, keys: map[string]string{}}
	built, err := filepath.Abs("../../bin/remit")
	y.must(err)
	y.program = filepath.Join(y.home, "capped")
	y.must(os.WriteFile(y.program, fmt.Appendf(nil, "#!/bin/sh\nulimit -d %d && exec '%s' \"$@\"\n", memoryCap/kib, built), 0o700))
	y.pipe(limitsFile, "apply", "-")
	y.token = y.admin()
	for _, agent := range []string{"doer", "asker", "reader"} {
		y.keys[agent] = y.run("key", "create", "yard", agent)
	}
	return y
}

func (y *yard) sql(statement string) {
	_, err := y.db.Exec(y.Context(), statement)
	y.must(err)
}

func (y *yard) fill(rows, width int) {
	y.sql(fmt.Sprintf("INSERT INTO app_yard.notes (n, body) SELECT n, repeat('x', %d) FROM generate_series(1, %d) n", width, rows))
}

// measure runs try on a new server, which it then ends by a signal.
func (y *yard) measure(try func(), end syscall.Signal) {
	y.server, y.took, y.peak = y.serve(), 0, 0
	try()
	y.server.expect(http.StatusOK, http.MethodGet, "/agent/tools", y.keys["doer"], "")
	if y.peak == 0 {
		y.peak = peakOf(y.server.pid)
	}
	took := fmt.Sprintf("%.1f s", y.took.Seconds())
	if y.took < 100*time.Millisecond {
		took = fmt.Sprintf("%d ms", y.took.Milliseconds())
	}
	y.cells = append(y.cells, fmt.Sprintf("%s, %d MB", took, y.peak/1e6))
	if err := y.server.end(end); end != syscall.SIGKILL {
		y.must(err)
	}
}

// record writes the figures into the row of docs/reference/limits.md that has a cell with the given name, after that cell.
func (y *yard) record(name string) {
	const page = "../../docs/reference/limits.md"
	figures := strings.Join(y.cells, " | ")
	if y.Log(figures); y.Failed() {
		return
	}
	text, err := os.ReadFile(page)
	y.must(err)
	before, rest, found := strings.Cut(string(text), "| "+name+" |")
	if !found {
		y.Fatal("docs/reference/limits.md has no row for this")
	}
	_, after, _ := strings.Cut(rest, "\n")
	y.must(os.WriteFile(page, fmt.Appendf(nil, "%s| %s | %s |\n%s", before, name, figures, after), 0o600))
}

// peakOf returns the most bytes that a process has had resident, or 0 if it has ended.
func peakOf(pid int) (bytes int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(line, &bytes)
	return bytes * kib
}

func (y *yard) call(agent, tool, arguments string) (refusal string) {
	return y.post(y.keys[agent], "/agent/tools/"+tool, arguments)
}

func (y *yard) post(secret, path, body string, headers ...string) (refusal string) {
	_, refusal = y.ask(http.MethodPost, secret, path, body, headers...)
	return refusal
}

func (y *yard) get(secret, path string) (refusal string) {
	_, refusal = y.ask(http.MethodGet, secret, path, "")
	return refusal
}

// ask may be called from several goroutines. A request that got no answer counts as refused.
func (y *yard) ask(method, secret, path, body string, headers ...string) (action, refusal string) {
	started := time.Now()
	_, answer, err := y.server.send(method, path, secret, body, headers...)
	if err != nil {
		return "", err.Error()
	}
	y.mu.Lock()
	defer y.mu.Unlock()
	y.took, y.action = y.took+time.Since(started), answer.Get("action_uid").Text
	if answer.At("result", "isError").Given() { // over MCP
		return "", answer.At("result", "content", "0", "text").Text
	}
	return y.action, answer.At("error", "message").Text
}

// csv writes a file of an exact size, whose rows have 1,000 bytes.
func (y *yard) csv(size int) (path string) {
	file, err := os.Create(filepath.Join(y.home, "lines.csv"))
	y.must(err)
	defer file.Close()
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "line,body")
	for n := range size/1000 + 1 {
		fmt.Fprintf(out, "%d,%s\n", 1e7+n, strings.Repeat("x", 990))
	}
	y.must(out.Flush())
	y.must(file.Truncate(int64(size)))
	return file.Name()
}

func (y *yard) upload(size int) (refusal string) {
	content, err := os.ReadFile(y.csv(size))
	y.must(err)
	browser := (&webtest.Site{Fixture: &nodetest.Fixture{T: y.T}, URL: y.server.url}).SignIn("root@example.com")
	started := time.Now()
	defer func() { y.took = time.Since(started) }()
	page := browser.Get("/apps/yard/import").Upload("Upload and preview", "lines.csv", string(content))
	if page.Status != http.StatusOK {
		return page.Shown()
	}
	for page = page.Press("Import"); page.Header.Get("Refresh") != ""; page = browser.Get(page.URL.Path) {
		time.Sleep(100 * time.Millisecond)
	}
	page.Want(http.StatusOK, "Imported lines.csv")
	return ""
}

func (y *yard) importFile(size int) (refusal string) {
	var messages strings.Builder
	cmd := y.command("import", "yard", "lines", y.csv(size), "--create")
	cmd.Stderr = &messages
	started := time.Now()
	y.must(cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			if y.took = time.Since(started); err != nil {
				return messages.String()
			}
			return ""
		case <-time.After(5 * time.Millisecond):
			y.peak = max(y.peak, peakOf(cmd.Process.Pid))
		}
	}
}
