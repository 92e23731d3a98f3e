package playbook_test

import (
	"crypto/rand"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/data/journal"
	"remit/internal/node/nodetest"
	"remit/internal/platform/expect"
	"remit/models"
)

// watchedShop has a playbook that copies each changed order's total into a new invoice. Its row limit makes the source judge each change.
const watchedShop = `
tables: {orders: {source: $source, attach: public.orders}}
roles: {clerk: {grants: ["invoices:*", "orders:*"], rows: {orders: "total < 1000"}}}
playbooks: {copy: {agent: trusted, trigger: {type: data_change, collection: orders},
  steps: [{tool: invoices_create, values: {number: "{{ trigger.record.total }}"}}]}}`

type shop struct {
	*nodetest.Books
	source nodetest.Source
}

func newShop(t *testing.T, f *nodetest.Fixture) shop {
	source := f.Source(t, "s"+strings.ToLower(rand.Text()[:8]), "CREATE TABLE orders (id serial PRIMARY KEY, total integer); INSERT INTO orders (total) VALUES (0)")
	return shop{f.Books(t, strings.Replace(watchedShop, "$source", source.Name, 1)), source}
}

func (s shop) work() {
	s.T.Helper()
	s.Must(s.Playbooks.FetchEvents(s.T.Context()))
	s.Must(s.Playbooks.RejoinSources(s.T.Context()))
	s.Must(s.Playbooks.Drain(s.T.Context()))
}

func (s shop) set(total string) nodetest.Answer {
	return s.Trusted.Call("orders_update", `{"filter": "id = 1", "values": {"total": `+total+`}}`)
}

// want names the totals that have been copied, in order, and wants no event left in the source.
func (s shop) want(copies string) {
	s.T.Helper()
	expect.Same(s.T, s.SQL("SELECT coalesce(string_agg(number, ' ' ORDER BY uid), '') FROM invoices WHERE number !~ '-'"), copies)
	expect.Same(s.T, s.source.Value("SELECT count(*) FROM remit_link.events"), "0")
}

func (s shop) runs() string {
	return s.Value("SELECT string_agg(status || ' ' || depth, ', ' ORDER BY uid) FROM remit.runs WHERE app_uid = $1", s.Admin.Access().App.UID)
}

func TestPlaybooksOnASource(t *testing.T) {
	t.Parallel()
	const addOne = `playbooks: {copy: {steps: [{tool: orders_update, uid: "{{ trigger.record.uid }}", values: {total: "{{ trigger.record.total + 1 }}"}}]}}`
	for name, test := range map[string]func(*testing.T, shop){
		"every writer's changes fire in order, but for an undo and a hidden row": func(_ *testing.T, s shop) {
			s.source.Exec("UPDATE orders SET total = 1; INSERT INTO orders (total) VALUES (2), (5000)")
			s.Admin.Undo(s.set("3").Ran()).Ran()
			s.Careful.Call("orders_create", `{"values": {"total": 4}}`).Held()
			s.work()
			s.want("1 2 3")
		},
		"once, though a turn is cut off and nodes race": func(t *testing.T, s shop) {
			s.source.Exec(`INSERT INTO orders (total) VALUES (1), (2); CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'cut'; END $$;
				CREATE TRIGGER stop BEFORE DELETE ON remit_link.events EXECUTE FUNCTION stop()`)
			if s.Playbooks.FetchEvents(t.Context()) == nil {
				t.Fatal("the turn was not cut off")
			}
			s.source.Exec("DROP FUNCTION stop CASCADE; INSERT INTO orders (total) VALUES (3); INSERT INTO orders (total) SELECT 1000 FROM generate_series(1, 1200)")
			var nodes sync.WaitGroup
			for range 4 {
				nodes.Go(func() { expect.NoError(t, journal.TakeEvents(t.Context(), s.DB.Pool, s.source.Name)) })
			}
			nodes.Wait()
			s.WantValue("1203", "SELECT count(*) FROM remit.events")
			s.Exec("DELETE FROM remit.events WHERE id > (SELECT min(id) + 2 FROM remit.events)")
			s.work()
			s.want("1 2 3")
		},
		"depth, and Simulate": func(t *testing.T, s shop) {
			s.Amend(addOne)
			s.set("1").Ran()
			simulation, err := s.Playbooks.Simulate(t.Context(), s.Admin.Access(), s.App(s.Slug).Playbook("copy"))
			s.Must(err)
			expect.Same(t, len(simulation.Runs[0].Notable()), 1)
			for range 5 {
				s.work()
			}
			expect.Same(t, s.runs(), "completed 1, completed 2, completed 3, failed 4")
			expect.Same(t, s.source.Value("SELECT total FROM orders"), "4")
		},
		"a source that is down holds up only its own": func(t *testing.T, s shop) {
			s.Amend(button(`steps: [{tool: orders_create, values: {total: 7}}]`))
			s.set("1").Ran()
			s.Must(s.Playbooks.FetchEvents(t.Context()))
			mend := s.source.Down()
			run := press(s.Books)
			other := s.Fixture.Books(t, `playbooks: {p: {agent: trusted, trigger: {type: data_change, collection: vendors}, steps: [`+note("seen")+`]}}`)
			other.SQL("UPDATE vendors SET name = 'Z' WHERE uid = '<1>'")
			s.Must(s.Playbooks.RejoinSources(t.Context()))
			wantProgress(s.Books, run, "waiting: ", "source "+s.source.Name)
			expect.Same(t, noted(other), "seen")
			expect.Same(t, s.runs(), "waiting 1")
			mend()
			expect.Eventually(t, "all goes on", func() bool { s.work(); return s.runs() == "completed 1, completed 1, completed 2" })
			s.want("1 7")
		},
		"a step that its source did not commit is taken again": func(t *testing.T, s shop) {
			s.Amend(button(`steps: [{tool: orders_create, values: {total: 7}}]`))
			mend := s.source.CutAtCommit()
			run := press(s.Books)
			wantProgress(s.Books, run, "waiting: 1 running")
			mend()
			s.Exec("UPDATE remit.attempts SET created_at = created_at - interval '1 minute'")
			s.Must(s.Gate.SettleAttempts(t.Context()))
			wantProgress(s.Books, run, "completed: 1 executed")
			s.work()
			s.want("7")
		},
		"a restored run's write waits for a person": func(_ *testing.T, s shop) {
			s.Amend(button(`steps: [{tool: orders_create, values: {total: 7}}]`))
			run := press(s.Books)
			s.Exec("INSERT INTO remit.settings VALUES ('restored_at', now())")
			wantProgress(s.Books, run, "waiting: 1 pending")
			wantProgress(s.Books, press(s.Books), "completed: 1 executed")
		},
		"past the limit, changes are counted and told of": func(_ *testing.T, s shop) {
			s.source.Exec("SELECT setval('remit_link.waiting', 999999); INSERT INTO orders (total) VALUES (1), (2), (3)")
			s.work()
			s.WantValue("1", "SELECT count(*) FROM remit.runs WHERE status = 'failed' AND message LIKE '%Up to 2 changes%'")
			s.source.Exec("INSERT INTO orders (total) VALUES (4)")
			s.work()
			s.want("1 4")
		},
		"what waits when the playbook is paused is cleared": func(_ *testing.T, s shop) {
			s.work()
			s.set("1").Ran()
			s.Change(s.Slug, func(app *catalog.App) { app.Playbook("copy").Paused = true })
			s.work()
			s.want("")
			s.WantValue("0", "SELECT count(*) FROM remit.fetches WHERE source = $1", s.source.Name)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t, nodetest.Idle(t)))
		})
	}
}

func TestASourceIsFollowed(t *testing.T) {
	t.Parallel()
	s := newShop(t, nodetest.Working(t))
	s.source.Exec("UPDATE orders SET total = 1")
	expect.Eventually(t, "it fires", func() bool { return s.runs() == "completed 1" })

	since := time.Now()
	s.set("2").Ran()
	uid, err := s.Rewinds.Start(t.Context(), s.Admin.Access(), models.ViaREST, "trusted", since)
	s.Must(err)
	_, err = s.Rewinds.Get(t.Context(), s.Admin.Access(), uid.String(), time.Minute)
	s.Must(err)
	s.Pause("trusted", false)
	s.source.Exec("UPDATE orders SET total = 3")
	expect.Eventually(t, "it fires again", func() bool { return s.SQL("SELECT count(*) FROM invoices WHERE number = '3'") == "1" })
	expect.Same(t, s.SQL("SELECT count(*) FROM invoices WHERE number = '2'"), "0")
}
