package actionlog

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/migrations"
	"remit/models"
)

// tallied is a Tally but for its times to a decision, worked out from each entry that a query lists.
func (s site) tallied(q Query, starts []time.Time) (periods []Tally, refusals map[Refusals]int) {
	s.Helper()
	var all []*models.Action
	s.must(s.scope(s.Context(), q).Find(&all).Error)
	periods, refusals = make([]Tally, len(starts)), map[Refusals]int{}
	for _, a := range all {
		i, _ := slices.BinarySearchFunc(starts, a.CreatedAt.Add(time.Nanosecond), time.Time.Compare)
		if i == 0 || a.AgentUID == nil || a.Kind == models.KindQuestion {
			continue
		}
		t := &periods[i-1]
		switch decided := a.DecidedAt != nil; {
		case a.Status == models.Skipped:
			t.Skipped++
		case decided:
			t.Approved++
		case a.Status == models.Pending:
			t.Waiting++
		case a.Status == models.Refused:
			t.Refused++
			refusals[Refusals{Agent: a.Agent, Tool: a.Tool}]++
		case a.Status == models.Executed || a.Status == models.Running || a.Status == models.Undone:
			t.Unattended++
		default:
			t.Lapsed++
		}
		if a.Status == models.Undone {
			t.Undone++
		}
	}
	return periods, refusals
}

// countAsAnUpgrade forgets the totals, and makes them as their migration does.
func (s site) countAsAnUpgrade() {
	s.Helper()
	migration, err := migrations.Files.ReadFile("033_call_counts.sql")
	s.must(err)
	_, counting, _ := strings.Cut(string(migration), "\nWITH mark")
	counting = strings.Replace(counting, "coalesce(reads,", "coalesce(hashed,", 1) // a later migration renames it
	s.exec("TRUNCATE remit.call_counts, remit.counted; WITH mark" + counting)
}

// Whatever happens to entries, and however far sealing and counting have come, the totals say what the entries do.
func TestTheOverviewAgreesWithTheEntries(t *testing.T) {
	s, random := newSite(t), rand.New(rand.NewPCG(7, 7))
	app, other, ann := s.app(uuid.New()), s.app(uuid.New()), &models.Person{UID: uuid.New(), Email: "ann@example.com"}
	as := func(grants ...string) []*policy.Access {
		definition := &catalog.App{UID: *app, Roles: []*catalog.Role{{Name: "r", Grants: grants}}, Members: []*catalog.Member{{Email: ann.Email, Roles: []string{"r"}}}}
		return []*policy.Access{policy.For(definition, policy.Caller{Person: ann})}
	}
	queries := map[string]Query{
		"all": {Everywhere: true}, "one agent": {Everywhere: true, Agent: "b"},
		"a reader of the log": {Viewers: as("log:read")}, "a decider": {Viewers: as("approvals:decide")}, "a member": {Viewers: as()},
	}
	kathmandu, err := time.LoadLocation("Asia/Kathmandu")
	s.must(err)
	sometimes := func(uid uuid.UUID) *uuid.UUID { return []*uuid.UUID{&uid, nil, nil, nil}[random.IntN(4)] }

	var entries []uuid.UUID
	settled := map[uuid.UUID]bool{}
	add := func() {
		a := aRead([]*uuid.UUID{app, app, other}[random.IntN(3)])
		a.Agent, a.PersonUID = []string{"a", "b"}[random.IntN(2)], sometimes(ann.UID)
		a.CreatedAt = a.CreatedAt.Add(-time.Duration(random.IntN(26*60)) * time.Minute)
		if random.IntN(4) == 0 {
			s.append(a)
			return
		}
		a.Kind, a.OwnerUID = []models.Kind{models.KindWrite, models.KindWrite, models.KindMessage, models.KindQuestion}[random.IntN(4)], sometimes(ann.UID)
		a.Status = []models.Status{models.Executed, models.Refused, models.Pending, models.Running, models.Failed}[random.IntN(5)]
		if a.Status == models.Executed && random.IntN(3) == 0 {
			a.DecidedAt, a.DecidedByUID = &a.CreatedAt, sometimes(ann.UID)
		}
		entries = append(entries, s.add(*a))
	}
	move := func() {
		a := s.stored(entries[random.IntN(len(entries))])
		if next := moves[a.Status]; len(next) > 0 {
			// Only a write that has never been settled goes back to waiting, or ends as refused.
			to := next[random.IntN(len(next))]
			if settled[a.UID] = settled[a.UID] || a.Status.Settled(); !settled[a.UID] || to != models.Pending && to != models.Refused {
				s.must(s.move(a.UID, a.Status, to))
			}
		}
	}
	for len(entries) == 0 {
		add()
	}
	for step := range 400 {
		switch n := random.IntN(40); {
		case n < 12:
			add()
		case n < 32:
			move()
		case n < 35:
			s.must(Chain{s.db}.Extend(t.Context()))
		case n < 38:
			s.must(s.CountCalls(t.Context()))
		case n == 38:
			s.countAsAnUpgrade()
		default:
			s.prune()
		}
		for name, q := range queries {
			if name != "all" && step%20 != 19 {
				continue
			}
			span := Spans()[step%2]
			figures, err := s.Figures(t.Context(), q, span, kathmandu)
			s.must(err)
			var starts []time.Time
			for i, period := range figures.Periods {
				starts, figures.Periods[i].Start, figures.Periods[i].Median, figures.Periods[i].Slow = append(starts, period.Start), time.Time{}, nil, nil
			}
			periods, refused := s.tallied(q, starts)
			if !slices.Equal(figures.Periods, periods) {
				t.Fatalf("step %d, %s: the overview has\n%v, and the entries\n%v", step, name, figures.Periods, periods)
			}
			refusals, err := s.Refusals(t.Context(), q, span, kathmandu)
			s.must(err)
			if len(refusals) != len(refused) || slices.ContainsFunc(refusals, func(r Refusals) bool { return refused[Refusals{Agent: r.Agent, Tool: r.Tool}] != r.Count }) {
				t.Fatalf("step %d, %s: the refusals are %v, and the entries %v", step, name, refusals, refused)
			}
		}
	}
	if s.count("remit.call_counts") == 0 {
		t.Error("nothing was counted")
	}
}

func TestNodesCountACallOnce(t *testing.T) {
	s := newSite(t)
	app := s.app(uuid.New())
	done := make(chan error)
	for range 60 { // more groups than one statement takes
		s.append(aRead(app))
		s.must(Chain{s.db}.Extend(t.Context()))
	}
	for range 4 {
		go func() { done <- s.CountCalls(t.Context()) }()
	}
	for range 4 {
		s.must(<-done)
	}
	if counted := s.count("remit.call_counts, generate_series(1, calls)"); counted != 60 {
		t.Errorf("60 calls are counted as %d", counted)
	}
}
