package guard

import (
	"testing"

	"remit/web/webtest"
)

// BenchmarkGuard times calls over REST, one after another. docs/safety.md has its figures.
func BenchmarkGuard(b *testing.B) {
	for name, edit := range map[string]func(string) string{"no labels": unlabelled, "labels": nil} {
		d := open(b, edit)
		plain := d.Agent("desk", "helper")
		for kind, key := range map[string]*webtest.Client{"plain key": plain, "scoped key": d.scoped(plain, `{}`)} {
			for what, call := range map[string]string{"get": readTicket, "list": `tickets_list {}`, "update": ship} {
				b.Run(what+"/"+kind+"/"+name, func(b *testing.B) {
					for b.Loop() {
						d.call(key, call).Want(200)
					}
				})
			}
		}
	}
}

func BenchmarkScopedKeys(b *testing.B) {
	d := open(b, nil)
	parent := d.Agent("desk", "support")
	measure := func(among string) {
		key := d.scoped(parent, first)
		for name, work := range map[string]func(){
			"make":          func() { d.scoped(parent, first) },
			"make and call": func() { d.call(d.scoped(parent, first), readTicket).Want(200) },
			"call":          func() { d.call(key, readTicket).Want(200) },
		} {
			b.Run(name+"/"+among, func(b *testing.B) {
				for b.Loop() {
					work()
				}
			})
		}
	}
	measure("few keys")
	for range 10 {
		d.Exec(`INSERT INTO remit.scoped_keys SELECT uid, sha256(uuid_send(uid)), (SELECT uid FROM remit.agent_keys LIMIT 1), NULL, NULL, now()
			FROM (SELECT gen_random_uuid() AS uid FROM generate_series(1, 100000)) made`)
	}
	measure("a million expired")
	b.Run("sweep a million", func(b *testing.B) {
		b.StopTimer()
		for range 10 {
			d.Exec("UPDATE remit.scoped_keys SET expires_at = now() - interval '1 hour' WHERE uid IN (SELECT uid FROM remit.scoped_keys WHERE expires_at > now() - interval '1 hour' LIMIT 110000)")
		}
		b.StartTimer()
		d.Must(d.Auth.SweepScopedKeys(b.Context()))
		d.WantValue("0", "SELECT count(*) FROM remit.scoped_keys")
	})
}
