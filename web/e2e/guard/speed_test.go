package guard

import (
	"slices"
	"testing"
	"time"
)

// compare does some pieces of work by turns, so that the machine's other load falls on all alike, and reports each one's median.
func compare(b *testing.B, works map[string]func()) {
	times := map[string][]time.Duration{}
	for b.Loop() {
		for name, work := range works {
			began := time.Now()
			work()
			times[name] = append(times[name], time.Since(began))
		}
	}
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(float64(all[len(all)/2].Microseconds()), "µs/"+name)
	}
	b.ReportMetric(0, "ns/op")
}

// BenchmarkLabels times calls over REST, one after another. docs/guides/safety.md has its figures.
func BenchmarkLabels(b *testing.B) {
	without, with := open(b, unlabelled), open(b, nil)
	plain, labelled := without.Agent("desk", "helper"), with.Agent("desk", "helper")
	scoped, scopedLabelled := without.scoped(plain, `{}`), with.scoped(labelled, `{}`)
	for what, call := range map[string]string{"get": readTicket, "list": `tickets_list {}`, "update": ship} {
		b.Run(what, func(b *testing.B) {
			compare(b, map[string]func(){
				"unlabelled":      func() { without.call(plain, call).Want(200) },
				"labelled":        func() { with.call(labelled, call).Want(200) },
				"scoped":          func() { without.call(scoped, call).Want(200) },
				"scoped-labelled": func() { with.call(scopedLabelled, call).Want(200) },
			})
		})
	}
}

func BenchmarkScopedKeys(b *testing.B) {
	works := map[string]func(){}
	var crowded *desk
	for _, among := range []string{"few", "million"} {
		d := open(b, nil)
		parent := d.Agent("desk", "support")
		key := d.scoped(parent, first)
		works["make-"+among] = func() { d.scoped(parent, first) }
		works["call-"+among] = func() { d.call(key, readTicket).Want(200) }
		works["make-and-call-"+among] = func() { d.call(d.scoped(parent, first), readTicket).Want(200) }
		crowded = d
	}
	crowded.Exec("ALTER SYSTEM RESET fsync") // making a key is mostly its commit
	crowded.Exec("SELECT pg_reload_conf()")
	// These have ended, but not so long ago that the node deletes them.
	for range 10 {
		crowded.Exec(`INSERT INTO remit.scoped_keys SELECT uid, sha256(uuid_send(uid)), (SELECT uid FROM remit.agent_keys LIMIT 1), NULL, NULL, now()
			FROM (SELECT gen_random_uuid() AS uid FROM generate_series(1, 100000)) made`)
	}
	crowded.Exec("CHECKPOINT")
	b.Run("calls", func(b *testing.B) { compare(b, works) })
	for range 10 {
		crowded.Exec(`UPDATE remit.scoped_keys SET expires_at = now() - interval '1 hour'
			WHERE ctid = ANY (ARRAY(SELECT ctid FROM remit.scoped_keys WHERE expires_at BETWEEN now() - interval '30 minutes' AND now() LIMIT 100000))`)
	}
	began := time.Now()
	crowded.Must(crowded.Auth.SweepScopedKeys(b.Context()))
	crowded.WantValue("0", "SELECT count(*) FROM remit.scoped_keys WHERE expires_at < now()")
	b.Logf("what was left of a million ended keys was deleted in %s", time.Since(began))
}
