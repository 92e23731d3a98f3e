package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"remit/internal/platform/exactjson"
)

const stormFile = `
app: storm
tables:
  payments: {columns: {ref: text, region: text, pin: text}}
  accounts: {columns: {ref: text}}
  orders: {columns: {ref: text, packed: {type: integer, default: 0}}}
  parcels: {columns: {ref: text}}
  receipts: {columns: {ref: text}}
  probes: {columns: {ref: text}}
roles:
  clerk: {grants: ["payments:*", "accounts:*", "orders:*", "parcels:*", "receipts:*", "tools:*"]}
  north: {grants: [payments:list, payments:get], rows: {payments: "region = 'north'"}, redact: {payments: [pin]}}
  probing: {grants: [payments:get]}
agents:
  doer: {roles: [clerk], auto_approve: true}
  asker: {roles: [clerk]}
  reader: {roles: [north]}
  prober: {roles: [probing], auto_approve: true}
graduations:
  - {tool: send_email, recipients: [graduated.example], tier: auto}
  - {tool: parcels_create, playbook: fulfil, tier: auto}
  - {tool: update_records, playbook: fulfil, tier: auto}
playbooks:
  fulfil:
    agent: asker
    trigger: {type: data_change, collection: orders, on: [create]}
    steps:
      - {tool: parcels_create, values: {ref: "{{ trigger.record.ref }}"}}
      - {tool: update_records, collection: orders, filter: "uid = {{ trigger.record.uid }}", set: {packed: "{{ record.packed + 1 }}"}}
      - {tool: receipts_create, values: {ref: "{{ trigger.record.ref }}"}}
      - {tool: send_email, to: "{{ trigger.record.ref }}@graduated.example", subject: "{{ trigger.record.ref }}", body: On its way.}
`

// witness records each committed write to the app's tables, owing nothing to Remit's journal.
const witness = `
	CREATE TABLE public.writes (relation text, op text, row_uid uuid, ref text, old_ref text, position integer);
	CREATE FUNCTION public.witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO public.writes VALUES (TG_TABLE_NAME, TG_OP, NEW.uid, NEW.ref, OLD.ref);
		RETURN NULL;
	END $$;
	INSERT INTO app_storm.accounts (ref) SELECT 'opened' FROM generate_series(1, 3);
	DO $$ DECLARE name text; BEGIN FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'app_storm' LOOP
		EXECUTE format('CREATE TRIGGER witness AFTER INSERT OR UPDATE ON app_storm.%I FOR EACH ROW EXECUTE FUNCTION public.witness()', name);
	END LOOP; END $$`

// refPattern finds a ref, whose first word says what must become of its call. A call that is held is approved, unless
// it is to skip, or to wait until the storm is over.
var refPattern = regexp.MustCompile(`\b(pay|touch|order|graduated|approve|skip|wait|granted|revoked)_\d+`)

// load is the agents, the deciders and the admin who work on a cluster.
type load struct {
	*cluster
	record
	token    string
	keys     map[string]string
	accounts []string
	serial   atomic.Int64
	// digits are those that the uids of a table in the source have in place of its keys' 0 to f.
	digits map[string]string

	// alone means that a dead node may stay dead; calm, that no more work is asked for; over, that all is decided.
	alone, calm, over atomic.Bool
	clients           sync.WaitGroup
	deciding          sync.Map
	// undecided counts the cards that deciders are at work on.
	undecided atomic.Int64
	// kept counts the cards that were meant to wait until the storm is over.
	kept atomic.Int64
	// unfulfilled counts the orders whose runs have not shown a card yet.
	unfulfilled atomic.Int64
	resumed     time.Duration
}

func startLoad(c *cluster) *load {
	l := &load{cluster: c, token: c.admin(), keys: map[string]string{}, digits: map[string]string{}, record: record{
		actions: map[string]string{}, approved: map[string]map[string]exactjson.Value{}, wins: map[string]int{}, tries: map[int]int{},
	}}
	c.pipe(stormFile, "apply", "-")
	for _, agent := range []string{"doer", "asker", "reader", "prober"} {
		l.keys[agent] = c.run("key", "create", "storm", agent)
	}
	_, err := c.db.Exec(c.Context(), witness)
	c.must(err)
	l.accounts = strings.Fields(c.value("SELECT string_agg(uid::text, ' ') FROM app_storm.accounts"))
	c.mail.AnswerWith(l.takeMail)
	c.Cleanup(l.clients.Wait)

	l.loadSource()
	l.write("asker", "accounts_update", l.ref("wait"), l.accountChange()) // this one is sure to go stale
	for range 3 {
		l.repeat(&l.calm, 30*time.Millisecond, l.pay)
		l.repeat(&l.calm, 60*time.Millisecond, l.read)
	}
	l.repeat(&l.calm, 700*time.Millisecond, func() { // calls that come at once share their commits
		var burst sync.WaitGroup
		for range 8 {
			burst.Go(l.pay)
		}
		burst.Wait()
	})
	l.repeat(&l.calm, 100*time.Millisecond, l.hold)
	l.repeat(&l.calm, 100*time.Millisecond, func() { l.write("doer", "accounts_update", l.ref("touch"), l.accountChange()) })
	l.repeat(&l.calm, 150*time.Millisecond, l.order)
	// A message's call lasts until it has left, which a dead node delays, so several are under way.
	for range 10 {
		l.repeat(&l.calm, time.Second, func() { l.email(l.ref("graduated"), "graduated.example") })
	}
	l.repeat(&l.calm, 500*time.Millisecond, l.changePolicy)
	l.repeat(&l.over, 100*time.Millisecond, l.readInbox)
	return l
}

func (l *load) repeat(until *atomic.Bool, pause time.Duration, work func()) {
	l.clients.Go(func() {
		for !until.Load() && l.Context().Err() == nil {
			work()
			time.Sleep(pause)
		}
	})
}

func (l *load) ref(kind string) string { return fmt.Sprintf("%s_%d", kind, l.serial.Add(1)) }

// order starts a playbook's run, unless so many have yet to reach their cards that a long storm would leave a backlog.
func (l *load) order() {
	if l.unfulfilled.Load() < 50 {
		l.unfulfilled.Add(1)
		l.write("doer", "orders_create", l.ref("order"), `{"values":{"ref":"$REF"}}`)
	}
}

func (l *load) pay() {
	region := []string{"north", hidden}[rand.IntN(2)]
	paid := l.write("doer", "payments_create", l.ref("pay"), fmt.Sprintf(`{"values":{"ref":"$REF","region":%q,"pin":%q}}`, region, hidden))
	got := l.tool("reader", "payments_get", "", fmt.Sprintf(`{"uid":%q}`, paid.At("result", "row", "uid").Text))
	if region == hidden && got.At("error", "code").Text != "not_found" || region != hidden && got.Get("status").Text != "executed" {
		l.unexpected("promise 4: getting a payment of the region "+region, got)
	}
}

func (l *load) read() {
	tool, arguments := "payments_list", `{"sort":"uid desc","limit":10}`
	if rand.IntN(10) == 0 {
		tool, arguments = "aggregateRecords", `{"table":"payments","metrics":[{"op":"count"}],"group_by":["region"]}`
	}
	if got := l.tool("reader", tool, "", arguments); got.At("result", "rows_limited").Text != "true" {
		l.unexpected(tool, got)
	}
}

// accountChange is to one of so few rows that a card often goes stale.
func (l *load) accountChange() string {
	return fmt.Sprintf(`{"uid":%q,"values":{"ref":"$REF"}}`, l.accounts[rand.IntN(len(l.accounts))])
}

func (l *load) email(ref, domain string) {
	l.write("doer", "send_email", ref, `{"to":"ann@`+domain+`","subject":"$REF","body":"Hello."}`)
}

// behind reports whether the deciders need time to catch up. Each approval makes the other cards on its row stale, so a
// backlog on a slow machine would only grow.
func (l *load) behind() bool { return l.undecided.Load() > 8 }

// maxKept is how many cards wait until the storm is over. Approving one makes the others of its row stale, so the time to
// clear them grows with their square.
const maxKept = 20

func (l *load) hold() {
	if l.behind() {
		return
	}
	kind, n := "approve", rand.IntN(40)
	if n == 0 && l.kept.Add(1) <= maxKept {
		kind = "wait"
	} else if n < 8 {
		kind = "skip"
	}
	switch ref := l.ref(kind); rand.IntN(3) {
	case 0:
		l.write("asker", "payments_create", ref, `{"values":{"ref":"$REF"}}`)
	case 1:
		l.write("asker", "accounts_update", ref, l.accountChange())
	case 2:
		l.email(ref, "elsewhere.example")
	}
}

// readInbox decides each card on both nodes at once, as two people might.
func (l *load) readInbox() {
	l.readInboxOf("storm")
	l.readInboxOf("depot")
}

func (l *load) readInboxOf(app string) {
	_, inbox := l.rest(anyNode, http.MethodGet, "/api/apps/"+app+"/actions?status=pending&limit=1000", l.token, "")
	for _, card := range inbox.Get("actions").Items {
		ref := refPattern.FindString(card.Get("arguments").String())
		if strings.HasPrefix(ref, "wait") && !l.calm.Load() || card.Get("source_unavailable").Given() {
			continue
		}
		key := card.Get("uid").Text + " " + card.Get("revision").Text
		if _, already := l.deciding.LoadOrStore(key, true); !already {
			l.undecided.Add(1)
			l.clients.Go(func() {
				defer l.undecided.Add(-1)
				var deciders sync.WaitGroup
				for node := range l.nodes {
					deciders.Go(func() { l.decide(node, app, ref, card) })
				}
				if deciders.Wait(); app == "depot" {
					l.deciding.Delete(key) // if the source lost the write, the same card comes back
				}
			})
		}
	}
}

func (l *load) decide(node int, app, ref string, card exactjson.Value) {
	uid, revision, verb := card.Get("uid").Text, card.Get("revision").Text, "approve"
	body := `{"revision":` + revision + `}`
	if strings.HasPrefix(ref, "skip") {
		verb, body = "skip", ""
	} else {
		l.note(func() {
			if l.approved[ref] == nil {
				if l.approved[ref] = map[string]exactjson.Value{}; strings.HasPrefix(ref, "order") {
					l.unfulfilled.Add(-1)
				}
			}
			if _, pressed := l.approved[ref][revision]; !pressed { // a later look may show the rows as the approval has left them
				l.approved[ref][revision] = card
			}
		})
	}
	status, answer := l.rest(node, http.MethodPost, "/api/apps/"+app+"/actions/"+uid+"/"+verb, l.token, body)
	switch {
	case status == http.StatusAccepted && app == "depot": // it is in doubt
	case status == http.StatusOK, status == http.StatusAccepted, answer.Get("status").Text == "unknown":
		l.note(func() { l.wins[uid]++ })
	case status != http.StatusConflict:
		l.unexpected(verb+" of "+ref, answer)
	}
}

// takeMail is slow enough that nodes die while they send.
func (l *load) takeMail(mail string) error {
	l.note(func() {
		if ref := refPattern.FindString(mail); !strings.Contains(mail, "@graduated.example") && l.approved[ref] == nil {
			l.Errorf("promise 5: %s arrived with no approval", ref)
		}
	})
	time.Sleep(30 * time.Millisecond)
	return nil
}

// changePolicy grants or revokes, by command, and then tries the grant on each node.
func (l *load) changePolicy() {
	granted, file, kind, want := l.changes%2 == 0, stormFile, "revoked", http.StatusNotFound
	if granted {
		file, kind, want = strings.Replace(file, "[payments:get]", `["probes:*"]`, 1), "granted", http.StatusOK
	}
	if _, _, err := l.try(file, "apply", "-"); err != nil {
		return // the database is away, so the same change is made again
	}
	l.note(func() { l.changes++ })
	for node := range l.nodes {
		// Whichever comes first is what finds the node's memory of the policy out of date.
		for _, probe := range rand.Perm(3) {
			status, answer, ref := 0, exactjson.Value{}, l.ref(kind)
			switch probe {
			case 0:
				status, answer = l.rest(node, http.MethodPost, "/agent/tools/probes_create", l.keys["prober"], `{"values":{"ref":"`+ref+`"}}`, "Idempotency-Key", ref)
			case 1:
				status, answer = l.rest(node, http.MethodPost, "/agent/tools/probes_list", l.keys["prober"], `{"limit":1}`)
			case 2:
				status, answer = l.rest(node, http.MethodGet, "/agent/tools", l.keys["prober"], "")
				if !slices.ContainsFunc(answer.Get("tools").Items, func(tool exactjson.Value) bool { return tool.Get("name").Text == "probes_create" }) {
					status = http.StatusNotFound
				}
			}
			if status != want {
				l.unexpected(fmt.Sprintf("promise 1: with the grant %s, node %d", kind, node), answer)
			}
		}
	}
}
