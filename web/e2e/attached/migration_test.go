package attached

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"remit/web/webtest"
)

// atHomeAndAway runs a test as staffed sets it up, and again with the tables in a source.
func atHomeAndAway(t *testing.T, test func(t *testing.T, s *shop, agent *webtest.Client), edits ...string) {
	t.Parallel()
	t.Run("at home", func(t *testing.T) {
		s, agent, _ := staffed(t, edits...)
		test(t, s, agent)
	})
	t.Run("in a source", func(t *testing.T) {
		t.Parallel()
		s := &shop{Site: webtest.New(t)}
		source := s.Source(t, "away", "CREATE SCHEMA shop; SET search_path = shop;"+peopleSQL)
		var err error
		s.team, err = pgx.Connect(t.Context(), source.URL)
		s.Must(err)
		t.Cleanup(func() { s.team.Close(context.Background()) })
		s.sql("SET search_path = shop")
		s.Apply(strings.NewReplacer(append(edits, "{attach:", "{source: away, attach:")...).Replace(peopleFile))
		test(t, s, s.Agent("shop", "free"))
	})
}

// overtake commits a migration after a call has looked for drift, while it waits for the table.
func (s *shop) overtake(migration string, call func() *webtest.Response) *webtest.Response {
	s.T.Helper()
	s.sql("BEGIN; LOCK people; " + migration)
	answer := make(chan *webtest.Response, 1)
	go func() {
		defer close(answer)
		answer <- call()
	}()
	webtest.Eventually(s.T, "the call to wait", func() bool {
		return s.value("SELECT count(*) FROM pg_locks WHERE relation = 'people'::regclass AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())") != "0"
	})
	s.sql("COMMIT")
	return <-answer
}

func TestACallThatAMigrationOvertakes(t *testing.T) { atHomeAndAway(t, overtaken) }

func overtaken(_ *testing.T, s *shop, agent *webtest.Client) {
	ada, bob := s.uid(agent, "people", "name = 'Ada'"), s.uid(agent, "people", "name = 'Bob'")
	settled := func() { s.noticed(); s.noticed() } // the second look sees the renewed function

	agent.Call("runQuery", `{"sql": "SELECT 1"}`).Want(200) // its parser is slow to start
	settled()
	deleted := s.overtake("ALTER TABLE people ADD secret text; UPDATE people SET secret = 'MARKER'", func() *webtest.Response {
		return agent.Call("people_delete", `{"uid": %q}`, bob)
	}).Want(200)
	undo(agent, deleted).Want(200)
	s.expect("SELECT secret FROM people WHERE id = 2", marker)

	for column, call := range map[string][2]string{
		"email": {"people_list", `{}`}, "region": {"runQuery", `{"sql": "SELECT * FROM people"}`},
	} {
		settled()
		s.overtake(fmt.Sprintf("ALTER TABLE people RENAME %s TO old_%[1]s; ALTER TABLE people ADD %[1]s text DEFAULT 'MARKER'", column), func() *webtest.Response {
			return agent.Call(call[0], "%s", call[1])
		}).Want(200, "Ada").Lacks(marker)
	}

	for migration, want := range map[string]string{"rank TYPE text USING 'MARKER'": "Ada", "pay TYPE bigint": `"pay":70`} {
		settled()
		agent.Call("people_list", `{}`).Want(200)
		s.overtake("ALTER TABLE people ALTER "+migration, func() *webtest.Response { return agent.Call("people_list", `{}`) }).Want(200, want).Lacks(marker)
	}

	settled()
	s.overtake("ALTER TABLE people DISABLE TRIGGER remit_journal", func() *webtest.Response {
		return agent.Call("people_update", `{"uid": %q, "values": {"name": "Ann"}}`, ada)
	}).Want(503, changed)
	s.expect("SELECT name FROM people WHERE id = 1", "Ada")
}

func TestTheirMigrationsRunUnderLoad(t *testing.T) {
	atHomeAndAway(t, underLoad, "endpoints:", strings.Replace(watching, "on: [create]", "on: [create], where: \"new.name = 'Zed'\"", 2))
}

func underLoad(t *testing.T, s *shop, agent *webtest.Client) {
	const workers = 3
	var rounds [workers]atomic.Int64
	var stop atomic.Bool
	var working sync.WaitGroup
	for i := range workers {
		working.Go(func() {
			call := func(tool, arguments string, values ...any) *webtest.Response {
				return agent.Call(tool, arguments, values...).Want(200).Lacks(marker)
			}
			for ; !stop.Load() && !t.Failed(); rounds[i].Add(1) {
				uid := call("people_create", `{"values": {"name": "w%d"}}`, i).Text("result.row.uid")
				call("people_update", `{"uid": %q, "values": {"name": "done"}}`, uid)
				call("people_list", `{"sort": "name"}`)
				call("summarize", `{"table": "people"}`)
				call("people_delete", `{"uid": %q}`, call("people_create", `{"values": {"name": "gone"}}`).Text("result.row.uid"))
			}
		})
	}
	defer working.Wait()
	defer stop.Store(true)
	total := func() (n int64) {
		for i := range rounds {
			n += rounds[i].Load()
		}
		return n
	}
	s.sql("SET lock_timeout = '3s'")
	for _, migration := range []string{
		"ALTER TABLE people ADD secret text DEFAULT 'MARKER'",
		"ALTER TYPE rank ADD VALUE 'high'",
		"ALTER TABLE people RENAME email TO mail; ALTER TABLE people ADD email text DEFAULT 'MARKER'",
		"ALTER TABLE people ALTER id TYPE bigint",
		"ALTER TABLE people ALTER pay TYPE text USING 'MARKER'",
		"ALTER TABLE people DROP region",
	} {
		s.sql(migration + "; INSERT INTO people (name) VALUES ('theirs')")
		from := total()
		webtest.Eventually(t, "more calls", func() bool { return total() >= from+workers || t.Failed() })
	}
	stop.Store(true)
	working.Wait()

	s.expect("SELECT (count(*) FILTER (WHERE name = 'done'), count(*) FILTER (WHERE name = 'theirs'), count(*)) FROM people", fmt.Sprintf("(%d,6,%d)", total(), total()+8))
	s.WantValue(fmt.Sprint(4*total()), "SELECT count(*) FROM remit.journal")
	s.accept()
	agent.Call("people_list", `{}`).Want(200, `"secret":"MARKER"`, `"mail":"ada@example.com"`)
}
