//go:build limits

package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/postgres/pgtest"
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
roles:
  all: {grants: ["notes:*", "naps:*", yard:work]}
agents:
  doer: {roles: [all], auto_approve: true}
  asker: {roles: [all]}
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

func limits() []limit {
	padded := func(size int, open, filler, end string) string {
		text := open + strings.Repeat(filler, (size-len(open+end))/len(filler)) + end
		return text + strings.Repeat(" ", size-len(text))
	}
	work := func(y *yard, nap, spins, mebibytes int) string {
		return y.call("doer", "work", fmt.Sprintf(`{"nap":%d,"spins":%d,"mebibytes":%d}`, nap, spins, mebibytes))
	}
	return []limit{
		{"request, one text", "4 MiB", 4 * mib, 4*mib + 1, func(y *yard, size int) string {
			return y.call("doer", "notes_create", padded(size, `{"values":{"body":"`, "x", `"}}`))
		}},
		{"request, two million numbers", "4 MiB", 4 * mib, 4*mib + 1, func(y *yard, size int) string {
			return y.call("doer", "notes_create", padded(size, `{"values":{"extra":[`, "0,", `0]}}`))
		}},
		{"JSON nesting", "64", 64, 65, func(y *yard, depth int) string {
			return y.call("doer", "notes_update", `{"filter":"n = 1","values":{"extra":`+strings.Repeat("[", depth-2)+strings.Repeat("]", depth-2)+`}}`)
		}},
		{"expression nesting", "64", 64, 65, func(y *yard, depth int) string {
			return y.call("doer", "notes_list", `{"filter":"`+strings.Repeat("(", depth)+"n = 1"+strings.Repeat(")", depth)+`"}`)
		}},
		{"filter", "16 KiB", 16 * kib, 16*kib + 1, func(y *yard, size int) string {
			return y.call("doer", "notes_list", `{"filter":"`+padded(size, "n IN (", "1,", "1)")+`"}`)
		}},
		{"rows named", "1000", 1000, 1001, func(y *yard, rows int) string {
			row := `{"body":"` + strings.Repeat("x", 4000) + `"}`
			return y.call("doer", "notes_create", `{"rows":[`+strings.Repeat(row+",", rows-1)+row+`]}`)
		}},
		{"rows in an effect, held and approved", "10,000", 10_000, 10_001, func(y *yard, rows int) string {
			y.fill(rows, kib)
			if refusal := y.call("asker", "notes_update", `{"filter":"n > 0","values":{"n":0}}`); refusal != "" {
				return refusal
			}
			return y.post(y.token, "/api/apps/yard/actions/"+y.action+"/approve", "")
		}},
		{"statement", "15 seconds", 14, 16, func(y *yard, seconds int) string {
			return y.call("doer", "naps_create", fmt.Sprintf(`{"values":{"seconds":%d}}`, seconds))
		}},
		{"script time", "5 s", 0, 1 << 40, func(y *yard, spins int) string { return work(y, 4, spins, 0) }},
		{"script memory", "128 MiB", 120, 136, func(y *yard, mebibytes int) string { return work(y, 0, 1_000_000, mebibytes) }},
		{"held actions", "1,000", 1000, 1001, func(y *yard, calls int) (refusal string) {
			for n := 0; n < calls && refusal == ""; n++ {
				y.took = 0
				refusal = y.call("asker", "notes_create", fmt.Sprintf(`{"values":{"n":%d}}`, n))
			}
			return refusal
		}},
		{"import by browser", "100 MiB", 100 * mib, 100*mib + 1, (*yard).upload},
		{"import by command", "1 GiB", 1024 * mib, 1024*mib + 1, (*yard).importFile},
	}
}

// TestLimits tries bin/remit just under and just over each limit, each time on a new server, and prints the table of
// docs/limits.md.
func TestLimits(t *testing.T) {
	for _, limit := range limits() {
		t.Run(limit.name, func(t *testing.T) {
			y := newYard(t)
			defer y.row(limit.name)
			y.measure(func() {
				y.contains(limit.try(y, limit.over), limit.refusal)
				y.sql("TRUNCATE app_yard.notes; UPDATE remit.actions SET status = 'cancelled' WHERE status = 'pending'")
			})
			y.measure(func() { y.equal(limit.try(y, limit.under), "") })
		})
	}
	t.Run("list", func(t *testing.T) {
		y := newYard(t)
		defer y.row("list of 1,000 rows of 1 MiB")
		y.fill(1000, mib)
		y.measure(func() {
			started := time.Now()
			page := y.server.call(y.keys["doer"], "notes_list", `{"limit":1000}`)
			if y.took = time.Since(started); len(page.String()) > 260*kib || !page.Get("next_cursor").Given() {
				t.Errorf("a page has %d bytes, and the cursor %s", len(page.String()), page.Get("next_cursor"))
			}
		})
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
	took  time.Duration
	peak  int
	cells []string
}

func newYard(t *testing.T) *yard {
	address := pgtest.URL(t)
	y := &yard{shell: embedded(t).with("REMIT_DATABASE_URL=" + address)}
	built, err := filepath.Abs("../../bin/remit")
	y.must(err)
	y.program = filepath.Join(y.home, "capped")
	y.must(os.WriteFile(y.program, fmt.Appendf(nil, "#!/bin/sh\nulimit -d %d && exec '%s' \"$@\"\n", memoryCap/kib, built), 0o700))
	y.pipe(limitsFile, "apply", "-")
	y.token, y.keys = y.admin(), map[string]string{"doer": y.run("key", "create", "yard", "doer"), "asker": y.run("key", "create", "yard", "asker")}
	y.db, err = pgx.Connect(t.Context(), address)
	y.must(err)
	y.sql(nap)
	return y
}

func (y *yard) sql(statement string) {
	_, err := y.db.Exec(y.Context(), statement)
	y.must(err)
}

func (y *yard) fill(rows, width int) {
	y.sql(fmt.Sprintf("INSERT INTO app_yard.notes (n, body) SELECT n, repeat('x', %d) FROM generate_series(1, %d) n", width, rows))
}

func (y *yard) measure(try func()) {
	y.server, y.took, y.peak = y.serve(), 0, 0
	try()
	y.server.expect(http.StatusOK, http.MethodGet, "/agent/tools", y.keys["doer"], "")
	if y.peak == 0 {
		y.peak = peakOf(y.server.pid)
	}
	y.cells = append(y.cells, fmt.Sprintf("%v, %d MB", y.took.Round(time.Millisecond), y.peak/1e6))
	y.must(y.server.end(syscall.SIGTERM))
}

func (y *yard) row(name string) { fmt.Printf("| %s | %s |\n", name, strings.Join(y.cells, " | ")) }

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

func (y *yard) post(secret, path, body string) (refusal string) {
	started := time.Now()
	_, answer, err := y.server.send(http.MethodPost, path, secret, body)
	y.must(err)
	y.took, y.action = y.took+time.Since(started), answer.Get("action_uid").Text
	return answer.At("error", "message").Text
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
	browser := (&webtest.Site{T: y.T, URL: y.server.url}).SignIn("root@example.com")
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
