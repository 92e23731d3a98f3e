package webhooks_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/node/nodetest"
	"remit/internal/org/backup"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/expect"
	"remit/internal/work/webhooks"
)

func TestMain(m *testing.M) { nodetest.Main(m) }

var secret = webhooks.NewSecret()

// receiver is a program that verifies each request with the Standard Webhooks library.
type receiver struct {
	*httptest.Server
	// status is what it answers, if not 204.
	status atomic.Int32

	mu sync.Mutex
	// bodies holds each event that it was ever sent, by id. taken lists those that it accepted.
	bodies map[string]string
	taken  []exactjson.Value
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{bodies: map[string]string{}}
	verifier, err := standard.NewWebhook(secret)
	expect.NoError(t, err)
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if err := verifier.Verify(body, request.Header); err != nil {
			t.Error(err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		id := request.Header.Get("Webhook-Id")
		r.bodies[id] = cmp.Or(r.bodies[id], string(body))
		expect.Same(t, string(body), r.bodies[id])
		status := int(cmp.Or(r.status.Load(), http.StatusNoContent))
		if event, _ := exactjson.Parse(body); status == http.StatusNoContent {
			r.taken = append(r.taken, event)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(r.Close)
	return r
}

// told returns the type and status of the events that it has taken since it was last asked.
func (r *receiver) told() (events []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.taken {
		events = append(events, strings.TrimSpace(event.Get("type").Text+" "+event.At("data", "status").Text))
	}
	r.taken = nil
	return events
}

const allEvents = "action.held, action.settled, run.failed, table.drifted"

// hookTo is the part of an app file that sends every event to a server.
func hookTo(server *httptest.Server) string {
	return fmt.Sprintf("{outbound: {private_hosts: [%q]}, webhooks: {erp: {url: %q, secret: erp, events: [%s]}}}", server.Listener.Addr(), server.URL, allEvents)
}

func idle(t *testing.T) *nodetest.Fixture {
	t.Parallel()
	node := nodetest.Idle(t)
	node.Must(node.Secrets.Set(t.Context(), audit.Actor{}, "erp", secret))
	return node
}

// deliver has some nodes send all that is due, at once.
func deliver(nodes ...*nodetest.Fixture) {
	for range 2 { // the second reports what failed in the first
		for _, node := range nodes {
			node.Must(node.Webhooks.Dispatch(node.T.Context()))
		}
		for _, node := range nodes {
			node.Webhooks.Wait()
		}
	}
}

func pass(node *nodetest.Fixture, span string) {
	node.Exec("UPDATE remit.deliveries SET next_at = next_at - $1::interval", span)
}

func hold(b *nodetest.Books, n int) string {
	return b.Careful.Call("invoices_update", `{"uid": "<11>", "values": {"note": "marker %d"}}`, n).Held()
}

const states = "SELECT string_agg(DISTINCT state || ' ' || outcome, '; ') FROM remit.deliveries WHERE app_uid = $1"

func TestWhatIsTold(t *testing.T) {
	node := idle(t)
	const held, playbook = "action.held pending", `playbooks: {p: {agent: trusted, trigger: {type: user_triggered}, steps: [%s]}}`
	const clash = `{tool: vendors_create, values: {name: Acme}}`
	work := sync.OnceFunc(node.Work)
	run := func(b *nodetest.Books) {
		_, err := b.Playbooks.Start(b.T.Context(), b.Admin.Access(), "p", "")
		b.Must(err)
		work()
		b.AwaitValue("0", "SELECT count(*) FROM remit.runs WHERE status = 'running'")
	}
	for _, c := range []struct {
		name, app string
		act       func(b *nodetest.Books)
		want      []string
	}{
		{"calls that answer at once", "", func(b *nodetest.Books) {
			b.Trusted.Call("invoices_list", `{}`).Ran()
			b.Admin.Undo(b.Trusted.Call("invoices_delete", `{"uid": "<11>"}`).Ran()).Ran()
			b.Careful.Call("invoices_create", `{"values": {"amount": "x"}}`).Want("invalid")
		}, nil},
		{"a twin", "", func(b *nodetest.Books) { expect.Same(b.T, hold(b, 1), hold(b, 1)) }, []string{held}},
		{"an approval, later undone", "", func(b *nodetest.Books) { b.Admin.Undo(b.Ada.Approve(hold(b, 1)).Ran()).Ran() }, []string{held, "action.settled executed"}},
		{"a stale card", "", func(b *nodetest.Books) {
			action := hold(b, 1)
			b.SQL("UPDATE invoices SET note = 'changed'")
			b.Ada.Approve(action).Want("stale")
		}, []string{held}},
		{"one approval of two", "rules: {two: {table: invoices, approvals: 2}}", func(b *nodetest.Books) { b.Ada.Approve(hold(b, 1)).Want("pending") }, []string{held}},
		{"a person's own call that a rule holds", "rules: {any: {table: invoices}}", func(b *nodetest.Books) {
			b.Admin.Skip(b.Ada.Call("invoices_delete", `{"uid": "<11>"}`).Held())
		}, []string{held, "action.settled skipped"}},
		{"a skip", "", func(b *nodetest.Books) { b.Ada.Skip(hold(b, 1)) }, []string{held, "action.settled skipped"}},
		{"a withdrawal", "", func(b *nodetest.Books) {
			b.Answer(b.Gate.Cancel(b.T.Context(), b.Careful.ID(), hold(b, 1))).Want("cancelled")
		}, []string{held, "action.settled cancelled"}},
		{"expiry in bulk", "", func(b *nodetest.Books) {
			b.Exec("UPDATE remit.actions SET expires_at = now() WHERE uid IN ($1, $2)", hold(b, 1), hold(b, 2))
			b.Must(b.Log.Expire(b.T.Context()))
		}, []string{held, held, "action.settled expired", "action.settled expired"}},
		{"cancelling in bulk, rolled back and then not", "", func(b *nodetest.Books) {
			hold(b, 1)
			app := b.Current().UID
			for _, ending := range []error{io.EOF, nil} {
				expect.Same(b.T, b.DB.Transact(b.T.Context(), func(tx *database.Tx) error {
					return cmp.Or(actionlog.CancelHeld(b.T.Context(), tx, app, ""), ending)
				}), ending)
			}
		}, []string{held, "action.settled cancelled"}},
		{"only what is asked for", "webhooks: {erp: {events: [action.settled]}}", func(b *nodetest.Books) { b.Ada.Skip(hold(b, 1)) }, []string{"action.settled skipped"}},
		{"drift, once", "", func(b *nodetest.Books) {
			b.Exec("CREATE TABLE public.stock (id int PRIMARY KEY, count int)")
			b.Amend("tables: {stock: {attach: public.stock}}")
			b.Exec("ALTER TABLE public.stock DROP count")
			b.Must(b.Apps.NoticeAll(b.T.Context()))
			b.Amend("name: Other")
		}, []string{"table.drifted"}},
		// From here on the node works.
		{"a run that fails", fmt.Sprintf(playbook, clash), run, []string{"run.failed failed"}},
		{"a round that fails", fmt.Sprintf(playbook, `{tool: vendors_list, as: found}, {for_each: found.rows, as: n, steps: [`+clash+`]}`), run, []string{"run.failed completed"}},
		{"a run that completes", fmt.Sprintf(playbook, `{tool: vendors_list}`), run, nil},
		{"a message that is approved and sent", "", func(b *nodetest.Books) {
			work()
			action := b.Careful.Call("send_slack", `{"channel": "#books", "text": "marker"}`).Held()
			b.Ada.Approve(action)
			b.AwaitValue("executed", "SELECT status FROM remit.actions WHERE uid = $1", action)
		}, []string{held, "action.settled executed"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newReceiver(t)
			b := node.Books(t, hookTo(r.Server), c.app)
			c.act(b)
			b.Must(b.Webhooks.Dispatch(b.Context))
			b.AwaitValue("0", "SELECT count(*) FROM remit.deliveries WHERE state = 'waiting'")
			expect.SameList(t, r.told(), c.want...)
			expect.Lacks(t, fmt.Sprint(r.bodies), "marker", "Acme")
		})
	}
}

func TestAnEventsBodyAndWhoGetsIt(t *testing.T) {
	node, r := idle(t), newReceiver(t)
	b, silent := node.Books(t, hookTo(r.Server)), node.Books(t)
	action := hold(b, 1)
	silent.Ada.Approve(hold(silent, 1)).Ran()
	deliver(node)
	node.WantValue("1", "SELECT count(*) FROM remit.deliveries")
	expect.Same(t, r.taken[0].Get("data").String(), fmt.Sprintf(
		`{"app":%q,"action_uid":%q,"status":"pending","agent":"careful","tool":"invoices_update","url":"https://remit.example/autopilot/actions/%[2]s"}`, b.Slug, action))
	node.WantValue("true", "SELECT created_at = $1::text::timestamptz FROM remit.deliveries", r.taken[0].Get("timestamp").Text)
}

func TestAReceiverThatIsDownForAnHourGetsEveryEventAfterwards(t *testing.T) {
	node, r := idle(t), newReceiver(t)
	other := nodetest.Open(t, node.DatabaseURL, node.Config)
	b := node.Books(t, hookTo(r.Server))
	r.status.Store(http.StatusServiceUnavailable)
	var want []string
	for n := range 12 {
		action := hold(b, n)
		b.Ada.Skip(action)
		want = append(want, "action.held "+action, "action.settled "+action)
		deliver(node, other)
		pass(node, "5 minutes")
	}
	b.WantValue("waiting It answered 503.", states, b.Current().UID)

	r.status.Store(0)
	pass(node, "30 minutes")
	deliver(node, other)
	pass(node, "1 day")
	deliver(node, other)
	var got []string
	for _, event := range r.taken {
		got = append(got, event.Get("type").Text+" "+event.At("data", "action_uid").Text)
	}
	expect.SameList(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
	expect.Same(t, len(r.bodies), len(want))
	b.WantValue("delivered It answered 204.", states, b.Current().UID)
}

func TestRetriesEndAfterADayAndDeliveriesAreForgottenAfterThirty(t *testing.T) {
	node, r := idle(t), newReceiver(t)
	b, gone := node.Books(t, hookTo(r.Server)), node.Books(t, hookTo(r.Server))
	app := b.Current()
	hold(b, 1)
	hold(gone, 1)
	b.Must(b.Apps.Delete(t.Context(), audit.Actor{}, gone.Current().UID))
	r.Close()
	for _, c := range []struct{ age, want string }{{"23 hours", "waiting 1"}, {"25 hours", "failed 2"}, {"29 days", "failed 2"}, {"31 days", "NULL"}} {
		b.Exec("UPDATE remit.deliveries SET created_at = now() - $1::interval, next_at = now()", c.age)
		b.Must(b.Webhooks.Sweep(t.Context()))
		b.Must(b.Webhooks.Dispatch(b.Context))
		b.Webhooks.Wait()
		b.WantValue(c.want, "SELECT string_agg(state || ' ' || attempts, ', ') FROM remit.deliveries")
		if c.age == "29 days" {
			count, err := b.Webhooks.Retry(t.Context(), audit.Actor{}, app, app.Hook("erp"))
			b.Must(err)
			expect.Same(t, count, 1)
			expect.Contains(t, b.Value(states, app.UID), "waiting It cannot be reached")
		}
	}
}

func TestWhatBecomesOfADeliveryThatWaits(t *testing.T) {
	node := idle(t)
	node.Must(node.Secrets.Set(t.Context(), audit.Actor{}, "plain", "not base64!"))
	for _, c := range []struct {
		name   string
		change func(b *nodetest.Books, r *receiver)
		want   string
		// requests counts those that reach the first receiver.
		requests int
	}{
		{"nothing changes", func(*nodetest.Books, *receiver) {}, "delivered It answered 204.", 1},
		{"a redirect", func(_ *nodetest.Books, r *receiver) { r.status.Store(http.StatusTemporaryRedirect) }, "waiting It answered 307.", 1},
		{"another address, long before its next attempt", func(b *nodetest.Books, _ *receiver) {
			pass(b.Fixture, "-1 hour")
			b.Amend(hookTo(newReceiver(t).Server))
		}, "delivered It answered 204.", 0},
		{"removed and added again", func(b *nodetest.Books, _ *receiver) {
			b.Apply(b.File("webhooks: null"))
			b.Amend()
		}, "cancelled ", 0},
		{"its event is dropped", func(b *nodetest.Books, _ *receiver) { b.Amend("webhooks: {erp: {events: [run.failed]}}") }, "cancelled ", 0},
		{"recorded as its event was dropped", func(b *nodetest.Books, _ *receiver) {
			b.Amend("webhooks: {erp: {events: [run.failed]}}")
			b.Exec("UPDATE remit.deliveries SET state = 'waiting' WHERE app_uid = $1", b.Current().UID)
		}, "cancelled ", 0},
		{"a secret that is not set", func(b *nodetest.Books, _ *receiver) { b.Amend("webhooks: {erp: {secret: unset}}") }, "waiting The secret unset is not set", 0},
		{"a secret that is no key", func(b *nodetest.Books, _ *receiver) { b.Amend("webhooks: {erp: {secret: plain}}") }, "waiting The secret plain is not whsec_", 0},
		{"a secret that is set late", func(b *nodetest.Books, _ *receiver) {
			b.Amend("webhooks: {erp: {secret: late}}")
			deliver(b.Fixture)
			b.Must(b.Secrets.Set(b.T.Context(), audit.Actor{}, "late", secret))
			b.Exec("UPDATE remit.deliveries SET next_at = now() WHERE app_uid = $1", b.Current().UID)
		}, "delivered", 1},
		// As it would be for a name that resolves to a private address.
		{"an address that turns out to be private", func(b *nodetest.Books, _ *receiver) {
			b.Exec("UPDATE remit.apps SET definition = definition - 'outbound', version = version + 1 WHERE slug = $1", b.Slug)
		}, "waiting Its address is not public", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newReceiver(t)
			b := node.Books(t, hookTo(r.Server))
			hold(b, 1)
			c.change(b, r)
			deliver(b.Fixture)
			expect.Contains(t, b.Value(states, b.Current().UID), c.want)
			expect.Same(t, len(r.bodies), c.requests)
			b.Exec("DELETE FROM remit.deliveries")
		})
	}
}

func TestAStuckReceiverDelaysNoOtherAndAStoppedNodeLosesNothing(t *testing.T) {
	node, r, moved := idle(t), newReceiver(t), newReceiver(t)
	var arrived atomic.Int32
	stuck := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		arrived.Add(1)
		<-request.Context().Done()
	}))
	t.Cleanup(stuck.Close)
	slow, quick := node.Books(t, hookTo(stuck)), node.Books(t, hookTo(r.Server))
	for n := range 3 {
		hold(slow, n)
		hold(quick, n)
	}
	dying := nodetest.Open(t, node.DatabaseURL, node.Config)
	dying.Must(dying.Webhooks.Dispatch(dying.Context))
	quick.AwaitValue("delivered It answered 204.", states, quick.Current().UID)
	expect.Eventually(t, "the stuck request", func() bool { return arrived.Load() > 0 })
	dying.Must(dying.Webhooks.Dispatch(dying.Context))
	dying.Stop()
	expect.Same(t, arrived.Load(), 1)

	slow.Amend(hookTo(moved.Server))
	deliver(node)
	expect.Same(t, len(moved.told()), 3)
}

func TestWhatWaitedInABackupIsSentUnderItsId(t *testing.T) {
	node, r := idle(t), newReceiver(t)
	b, path := node.Books(t, hookTo(r.Server)), filepath.Join(t.TempDir(), "dump")
	hold(b, 1)
	b.Exec("UPDATE remit.deliveries SET created_at = now() - interval '3 days'")
	_, err := backup.Save(t.Context(), b.DatabaseURL, path)
	b.Must(err)
	deliver(node)

	empty := nodetest.Idle(t)
	empty.Exec("DROP SCHEMA remit CASCADE")
	dump, err := os.Open(path)
	b.Must(err)
	defer dump.Close()
	_, err = backup.Restore(t.Context(), empty.DatabaseURL, dump)
	b.Must(err)
	restored := nodetest.Open(t, empty.DatabaseURL, node.Config)
	restored.Exec("UPDATE remit.actions SET expires_at = now() WHERE status = 'pending'")
	restored.Must(restored.Log.Expire(t.Context()))
	deliver(restored)
	expect.SameList(t, r.told(), "action.held pending", "action.held pending", "action.settled expired")
	expect.Same(t, len(r.bodies), 2)
}
