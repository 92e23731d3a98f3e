package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"remit/web/webtest"
)

const depotFile = `
app: depot
tables:
  crates: {source: depot, attach: public.crates}
  bins: {source: depot, attach: public.bins}
roles:
  packer: {grants: ["crates:*", "bins:*"]}
agents:
  packer: {roles: [packer], auto_approve: true, budgets: [{rows_written: 1000000, per: day}]}
  learner: {roles: [packer]}
`

// depotSQL makes the source's tables, and a witness of their own.
const depotSQL = `
	CREATE TABLE crates (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), ref text);
	CREATE TABLE bins (LIKE crates INCLUDING ALL);
	INSERT INTO crates VALUES ('01234567-89ab-cdef-0000-000000000000', 'first');
	INSERT INTO bins SELECT * FROM crates;
	INSERT INTO bins (ref) VALUES ('opened'), ('opened');
	CREATE TABLE writes (relation text, op text, row_uid uuid, ref text, old_ref text, position serial);
	CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO public.writes VALUES (TG_TABLE_NAME, TG_OP, coalesce(NEW.id, OLD.id), coalesce(NEW.ref, OLD.ref), OLD.ref);
		RETURN NULL;
	END $$;
	CREATE TRIGGER witness AFTER INSERT OR UPDATE OR DELETE ON crates FOR EACH ROW EXECUTE FUNCTION witness();
	CREATE TRIGGER witness AFTER INSERT OR UPDATE OR DELETE ON bins FOR EACH ROW EXECUTE FUNCTION witness()`

// step is a statement of a write to a source, or the commit that follows it.
type step struct {
	statement      string
	atHome, commit bool
}

var steps = []step{
	{statement: "DELETE FROM remit_link.journal"},
	{statement: "INSERT INTO remit_link.receipts (attempt_uid"},
	{statement: "INSERT INTO remit.attempts", atHome: true, commit: true},
	{statement: "INSERT INTO remit_link.receipts (attempt_uid", commit: true},
	{statement: "UPDATE remit.attempts", atHome: true, commit: true},
	{statement: "DELETE FROM remit_link.receipts"},
	{statement: "DELETE FROM remit.attempts", atHome: true},
}

// aimedStrikes lists each blow before and after each step.
func (c *cluster) aimedStrikes() (strikes []func()) {
	for _, step := range steps {
		for _, blow := range []func(*trap, net.Conn){
			func(*trap, net.Conn) { c.cuts++ },
			func(t *trap, _ net.Conn) { c.killNode(t.node) },
			// The database hears nothing until the other node has begun to ask for receipts, and then gets the statement.
			func(t *trap, conn net.Conn) {
				conn.Close()
				c.cuts++
				time.Sleep(2500 * time.Millisecond)
				t.delivers = true
			},
			func(*trap, net.Conn) { c.restartDatabase(syscall.SIGQUIT, func() {}) },
			func(*trap, net.Conn) { c.restartSource(c.source.Crash, func() {}) },
		} {
			for _, answered := range []bool{false, true} {
				strikes = append(strikes, func() { c.aim(step, answered, blow) })
			}
		}
	}
	return strikes
}

// aim deals a blow while a write stands at a step, and then ends that write's connection.
func (c *cluster) aim(at step, answered bool, blow func(*trap, net.Conn)) {
	t := &trap{step: at, node: c.aimed % 2, answered: answered, sprung: make(chan net.Conn, 1), released: make(chan struct{})}
	defer close(t.released)
	if at.atHome {
		c.homeLink.trap.Store(t)
	} else {
		c.sourceLink.trap.Store(t)
	}
	select {
	case conn := <-t.sprung:
		blow(t, conn)
		c.aimed++
	case <-time.After(time.Minute):
		c.Fatalf("no write came to %+v", at)
	}
}

func (c *cluster) restartSource(stop, meanwhile func()) {
	stop()
	meanwhile()
	c.source.Start()
	c.sourceRestarts++
}

// loadSource has agents write to the source, and an admin undo some of that.
func (l *load) loadSource() {
	l.source.Exec("postgres", depotSQL)
	l.pipe(l.sourceLink.url, "source", "add", "depot")
	l.pipe(depotFile, "apply", "-")
	for _, agent := range []string{"packer", "learner"} {
		l.keys[agent] = l.run("key", "create", "depot", agent)
	}
	for _, table := range []string{"crates", "bins"} {
		first := l.tool("packer", table+"_list", "", `{"filter":"ref = 'first'"}`).At("result", "rows", "0", "uid").Text
		l.digits[table] = strings.ReplaceAll(first, "-", "")[:16]
	}
	bins := l.tool("packer", "bins_list", "", "{}").At("result", "rows").Items
	binChange := func() string {
		return fmt.Sprintf(`{"uid":%q,"values":{"ref":"$REF"}}`, bins[rand.IntN(len(bins))].Get("uid").Text)
	}
	const crate = `{"values":{"ref":"$REF"}}`
	l.repeat(&l.calm, 100*time.Millisecond, func() { l.writeInSource("crates_create", l.ref("put"), crate) })
	l.repeat(&l.calm, 400*time.Millisecond, func() { l.writeInSource("bins_update", l.ref("touch"), binChange()) })
	l.repeat(&l.calm, 300*time.Millisecond, func() { l.undo(l.writeInSource("crates_create", l.ref("undo"), crate)) })
	l.repeat(&l.calm, 400*time.Millisecond, func() {
		if !l.behind() {
			l.write("learner", "crates_create", l.ref("approve"), crate)
			l.write("learner", "bins_update", l.ref("approve"), binChange())
		}
	})
}

// writeInSource repeats a write while it is in doubt, and returns its action.
func (l *load) writeInSource(tool, ref, arguments string) string {
	for {
		if answer := l.write("packer", tool, ref, arguments); answer.Get("status").Text != "running" {
			return answer.Get("action_uid").Text
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// undo tries until an action is undone. A conflict may only mean that an earlier try is in doubt.
func (l *load) undo(action string) {
	path := "/api/apps/depot/actions/" + action
	for range 600 {
		status, answer := l.rest(anyNode, http.MethodPost, path+"/undo", l.token, "")
		if status == http.StatusOK || status == 0 {
			return
		}
		if _, now := l.rest(anyNode, http.MethodGet, path, l.token, ""); now.At("action", "status").Text == "undone" {
			return
		} else if status != http.StatusAccepted && (status != http.StatusConflict || l.over.Load()) {
			l.unexpected("the undo of "+action, answer)
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	l.Errorf("%s was never undone", action)
}

// awaitReceipts returns once nothing of the writes is left in the source's remit_link, or open at home.
func (l *load) awaitReceipts() {
	var left string
	cleared := webtest.Poll(time.Minute, func() bool {
		time.Sleep(100 * time.Millisecond)
		left = l.value("SELECT min(a::text) FROM remit.attempts a") + l.source.Value("postgres",
			"SELECT concat((SELECT min(r::text) FROM remit_link.receipts r), (SELECT min(j::text) FROM remit_link.journal j))")
		return left == ""
	})
	if !cleared {
		l.Errorf("the receipts were not cleared: %s", left)
	}
}

// fetchWitness adds what the source's witness saw to what the one at home did, so that the same checks hold for both.
func (l *load) fetchWitness() {
	_, err := l.db.Exec(l.Context(), "INSERT INTO public.writes SELECT * FROM json_populate_recordset(NULL::public.writes, $1)",
		l.source.Value("postgres", "SELECT json_agg(writes) FROM writes"))
	l.must(err)
	for table, digits := range l.digits {
		_, err := l.db.Exec(l.Context(), "UPDATE public.writes SET row_uid = translate(row_uid::text, '0123456789abcdef', $1)::uuid WHERE relation = $2", digits, table)
		l.must(err)
	}
}

// undoSource undoes every write that stands in the source, each row's newest first, which must leave it as it was made.
func (l *load) undoSource() {
	rows, _ := l.db.Query(l.Context(), `
		SELECT array_agg(action::text ORDER BY position DESC) FROM writes JOIN calls USING (ref)
		WHERE position IS NOT NULL AND ref NOT LIKE 'undo%' GROUP BY row_uid ORDER BY count(*) DESC`) // CollectRows reports the error
	histories, err := pgx.CollectRows(rows, pgx.RowTo[[]string])
	l.must(err)
	var group errgroup.Group
	group.SetLimit(4)
	for _, history := range histories {
		group.Go(func() error {
			for _, action := range history {
				l.undo(action)
			}
			return nil
		})
	}
	l.must(group.Wait())
	l.equal(l.source.Value("postgres", "SELECT string_agg(ref, ' ' ORDER BY ref) FROM (TABLE crates UNION ALL TABLE bins) r"), "first first opened opened")
	l.awaitReceipts()
	l.run("log", "verify")
}
