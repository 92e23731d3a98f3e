package main

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"remit/internal/platform/postgres"
	"remit/internal/platform/postgres/clustertest"
	"remit/internal/tools/outbound/smtptest"
)

var (
	faultSeed     = flag.Uint64("seed", 1, "of TestFaults' schedule")
	faultKills    = flag.Int("kills", 6, "how often TestFaults kills a node during its storm")
	faultRestarts = flag.Int("restarts", 3, "how often TestFaults restarts each database, and cuts its link")
	faultAimed    = flag.Int("aimed", 4, "how many of the 70 strikes at the steps of a write to a source TestFaults deals")
)

// TestFaults keeps two nodes under mixed load while it kills them and their database, and then holds Remit to its
// promises. docs/reference/faults.md describes it.
func TestFaults(t *testing.T) {
	t.Logf("seed %d", *faultSeed)
	c := newCluster(t)
	l := startLoad(c)
	c.storm(rand.New(rand.NewPCG(*faultSeed, 0)))
	l.abandonWork()
	l.finish()
	l.checkPromises()
	l.report()
	l.undoSource()
}

// cluster is two nodes on one durable database, a source, and a mail server.
type cluster struct {
	*shell
	// nodes holds nil for one that is dead.
	nodes [2]atomic.Pointer[server]
	db    *pgxpool.Pool
	mail  *smtptest.Server
	// The nodes reach each database through a link.
	source               *clustertest.Cluster
	homeLink, sourceLink *link

	kills, cuts, aimed, sourceRestarts int
	recovery                           []time.Duration
}

func newCluster(t *testing.T) *cluster {
	sh := embedded(t)
	database, err := postgres.Start(t.Context(), sh.data)
	sh.must(err)
	t.Cleanup(database.Close)
	log, err := os.Create(filepath.Join(t.ArtifactDir(), "nodes.log"))
	sh.must(err)
	t.Cleanup(func() {
		// A node that is killed has no exit status in which to tell of these.
		text, err := os.ReadFile(log.Name())
		sh.must(errors.Join(err, log.Close()))
		if at := regexp.MustCompile(`DATA RACE|panic`).FindIndex(text); at != nil {
			t.Errorf("a node logged %.8000s", text[at[0]:])
		}
	})

	c := &cluster{mail: smtptest.Start(t)}
	c.shell = sh.with("REMIT_DATABASE_URL="+database.URL("postgres"), "REMIT_SMTP_URL="+c.mail.URL, "REMIT_MAIL_FROM=remit@example.com")
	c.log, c.source = log, clustertest.New(t)
	c.homeLink, c.sourceLink = c.link(database.URL("postgres")), c.link(c.source.URL("postgres"))
	c.db, err = pgxpool.New(context.Background(), database.URL("postgres"))
	c.must(err)
	t.Cleanup(c.db.Close)
	c.equal(c.value("current_setting('fsync') || current_setting('synchronous_commit')"), "onon")
	c.startNodes()
	return c
}

// value returns an SQL expression as text.
func (c *cluster) value(sql string) (text string) {
	c.Helper()
	c.must(c.db.QueryRow(c.Context(), "SELECT coalesce(("+sql+")::text, '')").Scan(&text))
	return text
}

func (c *cluster) startNodes() {
	for i := range c.nodes {
		if c.nodes[i].Load() == nil {
			c.nodes[i].Store(c.serveNode(i))
		}
	}
}

func (c *cluster) serveNode(i int) *server {
	return c.with("REMIT_DATABASE_URL="+c.homeLink.url, "PGOPTIONS="+nodeOption(i)).serve()
}

func (c *cluster) killNode(i int) {
	if err := c.nodes[i].Swap(nil).end(syscall.SIGKILL); err == nil || err.Error() != "signal: killed" {
		c.Fatalf("node %d had already ended, with %v", i, err)
	}
	c.kills++
}

// storm strikes in an order, and after pauses, that the seed decides.
func (c *cluster) storm(random *rand.Rand) {
	// These are PostgreSQL's crash, immediate shutdown and fast shutdown.
	stops := []syscall.Signal{syscall.SIGKILL, syscall.SIGQUIT, syscall.SIGINT}
	pause := func(most time.Duration) { time.Sleep(time.Duration(random.Int64N(int64(most)))) }
	shuffle := func(strikes []func()) []func() {
		random.Shuffle(len(strikes), reflect.Swapper(strikes))
		return strikes
	}
	strikes := shuffle(c.aimedStrikes())[:*faultAimed]
	for i := range *faultRestarts {
		strikes = append(strikes,
			func() { c.restartDatabase(stops[i%len(stops)], func() { pause(2 * time.Second) }) },
			func() { c.restartSource([]func(){c.source.Crash, c.source.Stop}[i%2], func() { pause(time.Second) }) },
			func() { c.homeLink.cut(); c.cuts++ },
			func() { c.sourceLink.cut(); c.cuts++ })
	}
	for range *faultKills {
		strikes = append(strikes, func() {
			victim := random.IntN(2)
			if c.killNode(victim); random.IntN(8) == 0 {
				c.killNode(1 - victim)
			}
			pause(500 * time.Millisecond)
		})
	}
	for _, strike := range shuffle(strikes) {
		pause(600 * time.Millisecond)
		strike()
		c.startNodes()
	}
}

// restartDatabase keeps PostgreSQL away until both nodes have said so, and for as long as meanwhile takes.
func (c *cluster) restartDatabase(signal syscall.Signal, meanwhile func()) {
	postmaster := c.postmaster()
	watcher := c.parent(postmaster)
	c.must(syscall.Kill(watcher, syscall.SIGSTOP)) // it would start another at once
	release := sync.OnceFunc(func() { c.must(syscall.Kill(watcher, syscall.SIGCONT)) })
	defer release()
	c.must(syscall.Kill(postmaster, signal))
	c.eventually("both nodes answer 503", func() bool { return c.readiness(http.StatusServiceUnavailable) })
	meanwhile()
	release()
	released := time.Now()
	c.eventually("both nodes have recovered", func() bool {
		return !slices.Contains([]int{0, postmaster}, c.postmaster()) && c.readiness(http.StatusOK)
	})
	c.recovery = append(c.recovery, time.Since(released))
	c.db.Reset()
}

// readiness reports whether /readyz answers with a status on both nodes.
func (c *cluster) readiness(want int) bool {
	for i := range c.nodes {
		if status, _, _ := c.nodes[i].Load().send(http.MethodGet, "/readyz", "", ""); status != want {
			return false
		}
	}
	return true
}
