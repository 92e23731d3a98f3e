package actionlog

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/models"
)

// app stores an app at version 1.
func (s site) app(uid uuid.UUID) *uuid.UUID {
	s.Helper()
	s.exec("INSERT INTO remit.apps VALUES ($1, $2, '{}', 1, now())", uid, uid.String())
	return &uid
}

func (s site) exec(sql string, args ...any) {
	s.Helper()
	_, err := s.db.Pool.Exec(s.Context(), sql, args...)
	s.must(err)
}

func (s site) count(from string) (n int) {
	s.Helper()
	s.must(s.db.Pool.QueryRow(s.Context(), "SELECT count(*) FROM "+from).Scan(&n))
	return n
}

var someAgent = uuid.New()

func aRead(app *uuid.UUID) *models.Action {
	return &models.Action{
		UID: models.NewUID(), AppUID: app, AgentUID: &someAgent, Agent: "robot", Via: models.ViaMCP, Conversation: "c", Tool: "invoices_list",
		Kind: models.KindRead, Arguments: `{"filter":"größe < 3"}`, Reasoning: "to see", Summary: "list invoices", Risk: models.Low,
		Status: models.Executed, Reason: "It is low risk.", Sight: "ab12", Revision: 1, CreatedAt: database.Now(),
	}
}

func (s site) append(action *models.Action) uuid.UUID {
	s.Helper()
	s.must(s.Append(NewEntry(action, 1)))
	return action.UID
}

// Whichever field a read has, it is stored where that field has a column.
func TestAppendLosesNoField(t *testing.T) {
	s := newSite(t)
	app := s.app(uuid.New())
	for name, c := range map[string]struct {
		change func(*models.Action)
		narrow bool
	}{
		"an agent's":        {func(*models.Action) {}, true},
		"a person's":        {func(a *models.Action) { a.AgentUID, a.Agent, a.PersonUID, a.Person = nil, "", new(uuid.New()), "ann" }, true},
		"a wait":            {func(a *models.Action) { a.Kind = models.KindWait }, true},
		"a refusal":         {func(a *models.Action) { a.Status, a.Error = models.Refused, &models.Failure{Code: "invalid"} }, false},
		"a model's turn":    {func(a *models.Action) { a.Kind = models.KindModelTurn }, false},
		"with tokens in":    {func(a *models.Action) { a.InputTokens = 3 }, false},
		"with tokens out":   {func(a *models.Action) { a.OutputTokens = 3 }, false},
		"with a result":     {func(a *models.Action) { a.Result = "{}" }, false},
		"with a digest":     {func(a *models.Action) { a.Fingerprint = []byte("x") }, false},
		"with a lease":      {func(a *models.Action) { a.ExpiresAt = new(database.Now()) }, false},
		"that names a cell": {func(a *models.Action) { a.Named = []int32{} }, false},
		"of a playbook":     {func(a *models.Action) { a.Playbook = "nudge" }, false},
	} {
		action := aRead(app)
		c.change(action)
		got := s.stored(s.append(action))
		if !reflect.DeepEqual(entryOf(got, nil), entryOf(action, nil)) || got.Kind != action.Kind || got.Status != action.Status ||
			!reflect.DeepEqual((&record{Action: *got}).payload(), (&record{Action: *action}).payload()) || got.Result != action.Result {
			t.Errorf("%s came back as\n%+v, want\n%+v", name, got, action)
		}
		if narrow := s.count("remit.reads WHERE uid = '"+action.UID.String()+"'") == 1; narrow != c.narrow {
			t.Errorf("%s: narrow is %t", name, narrow)
		}
	}
	s.holds(12)
}

func TestAReadUnderAnOldPolicyIsNotLogged(t *testing.T) {
	s := newSite(t)
	app := s.app(uuid.New())
	refused := aRead(app)
	refused.Status = models.Refused
	for _, action := range []*models.Action{aRead(app), refused} {
		if err := s.Append(NewEntry(action, 2)); !errors.Is(err, ErrOutdated) {
			t.Errorf("a call that was %s gave %v", action.Status, err)
		}
	}
	if left := s.count(EntriesSQL+" e") + s.count("remit.unsealed"); left != 0 {
		t.Errorf("%d rows were left", left)
	}
	s.append(aRead(app))
	s.holds(1)
}

func TestAReaderIsStoredAgainIfItsFirstCommitFailed(t *testing.T) {
	s := newSite(t)
	app := s.app(uuid.New())
	s.exec("ALTER TABLE remit.reads ADD CONSTRAINT broken CHECK (false)")
	if err := s.Append(NewEntry(aRead(app), 1)); err == nil {
		t.Fatal("the read was logged")
	}
	s.exec("ALTER TABLE remit.reads DROP CONSTRAINT broken")
	if got := s.stored(s.append(aRead(app))); got.Agent != "robot" || s.count("remit.readers") != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAPlainReadCannotBeMoved(t *testing.T) {
	s := newSite(t)
	uid := s.append(aRead(s.app(uuid.New())))
	if err := s.move(uid, models.Executed, models.Undone); err == nil || s.stored(uid).Status != models.Executed {
		t.Errorf("moving it gave %v", err)
	}
	s.holds(1)
}

// Pages of any size, under any filter, give what sorting and filtering all entries would.
func TestListsMergeReadsWithOtherEntries(t *testing.T) {
	s, o, random := newSite(t), newOffice(), rand.New(rand.NewPCG(1, 2))
	apps := []*uuid.UUID{s.app(o.app.UID), &o.app.UID, s.app(uuid.New())}
	var all []*models.Action
	for range 150 {
		a := aRead(apps[random.IntN(3)])
		a.Agent, a.Tool = fmt.Sprint("agent", random.IntN(3)), fmt.Sprint("tool", random.IntN(1+random.IntN(8)))
		switch random.IntN(6) {
		case 0:
			a.Status = models.Refused
		case 1:
			a.AgentUID, a.Agent, a.PersonUID, a.Person = nil, "", o.uid("clerk"), "clerk"
		}
		s.append(a)
		all = append(all, a)
	}
	slices.Reverse(all)
	for name, c := range map[string]struct {
		viewer string
		query  Query
		keeps  func(*models.Action) bool
	}{
		"all":         {"admin", Query{}, func(*models.Action) bool { return true }},
		"a decider's": {"approver", Query{}, func(*models.Action) bool { return true }},
		"their own":   {"clerk", Query{}, func(*models.Action) bool { return true }},
		"by agent":    {"admin", Query{Agent: "agent1"}, func(a *models.Action) bool { return a.Agent == "agent1" }},
		"by tool":     {"admin", Query{Tool: "tool4"}, func(a *models.Action) bool { return a.Tool == "tool4" }},
		"refused":     {"admin", Query{Status: models.Refused}, func(a *models.Action) bool { return a.Status == models.Refused }},
		"notable":     {"admin", Query{Notable: true}, func(a *models.Action) bool { return a.AgentUID != nil }},
		"since":       {"admin", Query{After: all[40].CreatedAt}, func(a *models.Action) bool { return a.CreatedAt.After(all[40].CreatedAt) }},
	} {
		var want []uuid.UUID
		for _, a := range all {
			if c.keeps(a) && MaySee(a, o.who[c.viewer]) {
				want = append(want, a.UID)
			}
		}
		for _, limit := range []int{2, 7, 200} {
			q := c.query
			q.Viewers, q.Limit = []*policy.Access{o.who[c.viewer]}, limit
			var got []uuid.UUID
			for more := true; more; more = q.Cursor != "" {
				page, next, err := s.List(t.Context(), q)
				s.must(err)
				for _, a := range page {
					got = append(got, a.UID)
				}
				q.Cursor = next
			}
			count, err := s.Count(t.Context(), q)
			if s.must(err); len(want) == 0 || !slices.Equal(got, want) || count != len(want) {
				t.Errorf("%s, by %d: listed %d and counted %d, want %d", name, limit, len(got), count, len(want))
			}
		}
	}
	figures, err := s.Figures(t.Context(), Query{Everywhere: true}, Spans()[0], time.UTC)
	s.must(err)
	if byAgents := slices.DeleteFunc(all, func(a *models.Action) bool { return a.AgentUID == nil }); figures.Total.Calls() != len(byAgents) {
		t.Errorf("the overview counts %d calls of %d", figures.Total.Calls(), len(byAgents))
	}
}

func TestTheIndexByReaderStaysFullWhenManyRead(t *testing.T) {
	s := newSite(t)
	const reads = 40_000
	s.exec(fmt.Sprint(`INSERT INTO remit.reads (uid, reader, created_at, conversation, arguments, reasoning)
		SELECT rpad(lpad(to_hex(n), 14, '0'), 32, '0')::uuid, md5((n % 16)::text)::uuid, now(), '', '{}', '' FROM generate_series(1, `, reads, ") n"))
	if s.count(fmt.Sprint("pg_relation_size('remit.reads_of_reader') size WHERE size < 40 * ", reads)) != 1 {
		t.Error("an entry takes 40 bytes of the index or more, though it has 28")
	}
}
