package attached

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/actions/audit"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres"
	"remit/web/webtest"
)

const benchSQL = `
	CREATE TABLE public.orders (id serial PRIMARY KEY, code text, total numeric NOT NULL DEFAULT 0);
	INSERT INTO public.orders (code, total) SELECT 'C-' || n, n FROM generate_series(1, 10000) n; ANALYZE public.orders`

// BenchmarkASource has 8 callers use the same table at home and in a source, over REST, in rounds that take turns. Each
// database is a cluster of its own, with durable commits. share is the median, over the rounds, of one rate to the other.
func BenchmarkASource(b *testing.B) {
	const callers, each = 8, 25
	cluster := func() string {
		server, err := postgres.Start(b.Context(), b.TempDir())
		expect.NoError(b, err)
		b.Cleanup(server.Close)
		conn, err := pgx.Connect(b.Context(), server.URL("postgres"))
		expect.NoError(b, err)
		defer conn.Close(b.Context())
		_, err = conn.Exec(b.Context(), benchSQL)
		expect.NoError(b, err)
		return server.URL("postgres")
	}
	source := cluster()
	site := webtest.On(b, cluster())
	site.Must(site.Sources.Add(b.Context(), audit.Actor{}, "shop", source))
	var agents [2]*webtest.Client
	var uids [2][]string
	for i, app := range []string{"home", "away"} {
		site.Apply(fmt.Sprintf("app: %s\ntables: {orders: {%s attach: public.orders}}\nroles: {clerk: {grants: ['orders:*']}}\nagents: {doer: {roles: [clerk], auto_approve: true}}",
			app, []string{"", "source: shop,"}[i]))
		agents[i] = site.Agent(app, "doer")
		for _, row := range agents[i].Call("orders_list", `{"limit": %d}`, callers*each).Want(200).At("result.rows").Items {
			uids[i] = append(uids[i], row.Get("uid").Text)
		}
	}
	for _, call := range []struct {
		op        string
		arguments func(uid string) string
	}{
		{"get", func(uid string) string { return `{"uid": "` + uid + `"}` }},
		{"list", func(string) string { return `{"limit": 50}` }},
		{"create", func(uid string) string { return `{"values": {"code": "` + uid + `"}}` }},
		{"update", func(uid string) string {
			return fmt.Sprintf(`{"uid": %q, "values": {"total": %d}}`, uid, time.Now().UnixMicro())
		}},
	} {
		round := func(place int) (perSecond float64) {
			began := time.Now()
			var running sync.WaitGroup
			for own := range slices.Chunk(uids[place], each) {
				running.Go(func() {
					for _, uid := range own {
						agents[place].Call("orders_"+call.op, "%s", call.arguments(uid)).Want(200)
					}
				})
			}
			running.Wait()
			return callers * each / time.Since(began).Seconds()
		}
		b.Run(call.op, func(b *testing.B) {
			round(0)
			round(1)
			var home, away, shares []float64
			for i := 0; b.Loop(); i++ {
				var rates [2]float64
				rates[i%2] = round(i % 2)
				rates[1-i%2] = round(1 - i%2)
				home, away, shares = append(home, rates[0]), append(away, rates[1]), append(shares, 100*rates[1]/rates[0])
			}
			b.ReportMetric(middle(home), "home/s")
			b.ReportMetric(middle(away), "source/s")
			b.ReportMetric(middle(shares), "%share")
		})
	}
}

func middle[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
