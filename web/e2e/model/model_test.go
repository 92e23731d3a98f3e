// Package model tests the promises on random apps, with random sequences of calls, decisions and changes. It judges
// each step by the rows that it finds in the database before and after, and not by anything that Remit records.
package model

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"remit/web/webtest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "of the first app")
	appCount  = flag.Uint64("apps", 8, "how many apps to draw")
	steps     = flag.Int("steps", 90, "how many steps to take in each")
)

func TestMain(m *testing.M) { webtest.Main(m) }

// world is one app, with all that the model knows of it.
type world struct {
	*webtest.Site
	random *rand.Rand
	app    *app
	admin  *caller
	// agents and deciders have roles of their own.
	agents, deciders []*caller
	controllers      []*caller

	// digits are those that the uids of a table in a source have in place of its keys' 0 to f.
	digits map[string]string
	// rows are as the last step left them, and changes counts the steps that have changed any, or a type.
	rows    snapshot
	changes int
	held    []*held
	ruled   []*ruled
	done    []*done
	serial  int
	history []string
	// seen counts what has happened, so that a run in which nothing did cannot pass.
	seen map[string]int
}

func TestPromisesHoldOnRandomApps(t *testing.T) {
	var mu sync.Mutex
	total := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+*appCount; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, seed)
				w.play()
				mu.Lock()
				defer mu.Unlock()
				for event, n := range w.seen {
					total[event] += n
				}
			})
		}
	})
	for _, event := range slices.Sorted(maps.Keys(total)) {
		t.Log(total[event], event)
	}
	for _, event := range []string{ranUnattended, heldByAHold, approved, approvedEdited, returned, undone, undoRefused, renamed, retyped, hiddenFromDecider, heldByARule, approvedByTwo,
		computed, matched, deletedMany, heldByMarks} {
		if total[event] == 0 && *appCount >= 8 {
			t.Errorf("this never happened: %s", event)
		}
	}
}

// What a run must have seen.
const (
	ranUnattended     = "a write ran unattended"
	heldByAHold       = "a hold stopped a call"
	approved          = "a call was approved"
	approvedEdited    = "an edit ran at once"
	returned          = "a card returned"
	undone            = "an action was undone"
	undoRefused       = "an undo was refused"
	renamed           = "something was renamed"
	retyped           = "a column was retyped"
	heldByARule       = "a rule held a call"
	approvedByTwo     = "two controllers approved a call"
	computed          = "compute wrote"
	matched           = "match wrote"
	deletedMany       = "deleteWhere wrote"
	heldByMarks       = "a context with both marks was held"
	hiddenFromDecider = "a change was hidden from a decider"
)

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{Site: webtest.New(t), random: rand.New(rand.NewPCG(seed, 0)), seen: map[string]int{}}
	w.app = drawApp(w.random)
	if seed%2 == 0 {
		w.app.ruledOver = pick(w.random, 500, 800)
	}
	w.app.labelled = seed%4 == 1 || seed%6 == 0
	if w.app.inSource = seed%3 == 0; w.app.inSource {
		w.Source(t, "books", w.app.sourceSQL())
	}
	w.Apply(w.app.file())
	w.admin = &caller{Client: w.Admin("m"), role: &role{name: "admin"}, browser: w.SignIn("admin@example.com")}
	w.deciders = []*caller{w.admin}
	for _, role := range w.app.agents {
		w.agents = append(w.agents, &caller{Client: w.Agent("m", role.name), role: role})
	}
	for _, role := range w.app.deciders {
		email := role.name + "@example.com"
		w.deciders = append(w.deciders, &caller{Client: w.Member("m", email), role: role, browser: w.SignIn(email)})
	}
	for i := 0; w.app.ruledOver > 0 && i < len(controllers); i++ {
		email := controllers[i] + "@example.com"
		w.controllers = append(w.controllers, &caller{Client: w.Member("m", email), role: &role{name: controllers[i]}, browser: w.SignIn(email)})
	}
	w.learnUIDs()
	w.populate()
	return w
}

func (w *world) play() {
	defer func() {
		if w.T.Failed() {
			w.T.Logf("the app:\n%s\nthe last steps:\n%s", w.app.file(), strings.Join(w.history[max(0, len(w.history)-12):], "\n"))
		}
	}()
	moves := []func(){
		w.write, w.write, w.write, w.write, w.write, w.write, w.read, w.runPlaybook,
		w.approve, w.approve, w.approve, w.approve, w.look, w.look, w.undo, w.undo, w.changeOutside, w.changeOutside, w.changeApp,
	}
	if w.app.ruledOver > 0 {
		moves = append(moves, w.vote, w.vote, w.vote, w.vote, w.vote, w.typeIn)
	}
	if w.app.labelled {
		moves = append(moves, w.peek, w.peek, w.peek, w.newContext, w.newContext)
	}
	for step := 0; step < *steps && !w.T.Failed(); step++ {
		pick(w.random, moves...)()
	}
}

func (w *world) note(format string, args ...any) {
	w.history = append(w.history, fmt.Sprintf("%.900s", fmt.Sprintf(format, args...)))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }
