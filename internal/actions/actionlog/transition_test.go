package actionlog

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/postgres/pgtest"
	"remit/models"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// site is a log in a database of its own.
type site struct {
	*testing.T
	*Log
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{t, New(pgtest.Open(t), nil, &url.URL{})}
}

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) add(action models.Action) uuid.UUID {
	s.Helper()
	action.UID, action.Arguments, action.Via, action.Revision = models.NewUID(), "{}", models.ViaREST, 1
	s.must(s.db.Gorm(s.Context()).Create(&action).Error)
	return action.UID
}

// stored reads an action without expiring it.
func (s site) stored(uid uuid.UUID) *models.Action {
	s.Helper()
	action, err := take(s.db.Gorm(s.Context()), uid)
	s.must(err)
	return action
}

func (s site) move(uid uuid.UUID, from, to models.Status) error {
	return s.db.Transact(s.Context(), func(tx *database.Tx) error {
		action, err := Lock(s.Context(), tx, uid)
		if err != nil {
			return err
		}
		action.Status, action.Result = to, `"moved"`
		return Transition(s.Context(), tx, action, from)
	})
}

func TestTransitionAllowsOnlyItsMoves(t *testing.T) {
	s := newSite(t)
	allowed := map[models.Status]string{
		models.Pending:  "pending running executed skipped expired cancelled failed",
		models.Running:  "pending running executed cancelled refused failed unknown undone",
		models.Executed: "running executed cancelled undone",
		models.Undone:   "executed undone",
		models.Unknown:  "running executed failed",
		models.Failed:   "running",
	}
	for _, from := range models.Statuses() {
		for _, to := range append(models.Statuses(), "", "approved") {
			uid := s.add(models.Action{Status: from})
			err := s.move(uid, from, to)
			got := s.stored(uid)
			if slices.Contains(strings.Fields(allowed[from]), string(to)) {
				if err != nil || got.Status != to || got.Result == "" {
					t.Errorf("%s to %s gave %v, and left it %s", from, to, err, got.Status)
				}
			} else if err == nil || got.Status != from || got.Result != "" {
				t.Errorf("%s to %q gave %v, and left it %s with the result %q", from, to, err, got.Status, got.Result)
			}
		}
	}
}

func TestTransitionRefusesAnActionThatHasMovedOn(t *testing.T) {
	s := newSite(t)
	uid := s.add(models.Action{Status: models.Skipped})
	if err := s.move(uid, models.Pending, models.Executed); !fault.Is(err, fault.Conflict) || s.stored(uid).Status != models.Skipped {
		t.Errorf("got %v, and the action is %s", err, s.stored(uid).Status)
	}
}

func TestTransitionOfASettledActionIsSealed(t *testing.T) {
	s := newSite(t)
	chain := Chain{DB: s.db}
	uid := s.add(models.Action{Status: models.Unknown})
	s.must(chain.Extend(t.Context()))
	s.must(s.move(uid, models.Unknown, models.Executed))
	s.must(chain.Extend(t.Context()))
	var seals []*Seal
	s.must(chain.snapshot(t.Context(), func(tx *database.Tx) error {
		return walkSeals(t.Context(), tx, loadRecords, func(l link) error { seals = append(seals, l.Seal); return nil })
	}))
	if len(seals) != 2 || seals[1].Status != models.Executed || !slices.Equal(seals[1].Replaces, seals[0].standing()) {
		t.Errorf("the seals are %+v", seals)
	}
}

func TestBulkTransitionRefuses(t *testing.T) {
	s := newSite(t)
	for name, b := range map[string]bulkTransition{
		"a move that is not allowed": {from: models.Pending, to: models.Undone},
		"one for questions":          {from: models.Pending, to: models.Expired, questionsTo: models.Unknown},
		"sealed actions":             {from: models.Executed, to: models.Undone},
	} {
		uid := s.add(models.Action{Status: b.from})
		b.set, b.where = "note = 'moved'", "true"
		if err := b.run(t.Context(), s.db.Pool); err == nil || s.stored(uid).Status != b.from {
			t.Errorf("%s: got %v, and the action is %s", name, err, s.stored(uid).Status)
		}
	}
}

func TestSweepsMoveOnlyTheirOwn(t *testing.T) {
	s := newSite(t)
	past, future := new(time.Now().Add(-time.Hour)), new(time.Now().Add(time.Hour))
	deleted, other := new(uuid.New()), new(uuid.New())
	cases := []struct {
		name   string
		action models.Action
		want   models.Status
		// trace is part of what the move leaves in the result, the note or the error.
		trace string
	}{
		{"an overdue write", models.Action{Status: models.Pending, Kind: models.KindWrite, ExpiresAt: past}, models.Expired, ""},
		{"an overdue question", models.Action{Status: models.Pending, Kind: models.KindQuestion, ExpiresAt: past}, models.Executed, `answer\":null`},
		{"a question in time", models.Action{Status: models.Pending, Kind: models.KindQuestion, ExpiresAt: future}, models.Pending, ""},
		{"a skipped write, past its time", models.Action{Status: models.Skipped, Kind: models.KindWrite, ExpiresAt: past}, models.Skipped, ""},
		{"an abandoned read", models.Action{Status: models.Running, Kind: models.KindSlowRead, ExpiresAt: past}, models.Failed, "Call again"},
		{"a read under lease", models.Action{Status: models.Running, Kind: models.KindSlowRead, ExpiresAt: future}, models.Running, ""},
		{"a read that has ended", models.Action{Status: models.Executed, Kind: models.KindSlowRead, ExpiresAt: past}, models.Executed, ""},
		{"an approved message", models.Action{Status: models.Running, Kind: models.KindMessage, ExpiresAt: past}, models.Running, ""},
		{"held in a deleted app", models.Action{Status: models.Pending, AppUID: deleted, ExpiresAt: future}, models.Cancelled, "It is gone."},
		{"running in a deleted app", models.Action{Status: models.Running, AppUID: deleted}, models.Running, ""},
		{"held in another app", models.Action{Status: models.Pending, AppUID: other, ExpiresAt: future}, models.Pending, ""},
	}
	for i, c := range cases {
		cases[i].action.UID = s.add(c.action)
	}
	s.must(s.Expire(t.Context()))
	s.must(s.FailAbandoned(t.Context()))
	s.must(s.db.Transact(t.Context(), func(tx *database.Tx) error { return CancelHeld(t.Context(), tx, *deleted, "It is gone.") }))
	for _, c := range cases {
		got := s.stored(c.action.UID)
		left, _ := json.Marshal([]any{got.Result, got.Note, got.Error})
		if got.Status != c.want || !strings.Contains(string(left), c.trace) || (c.trace == "" && string(left) != `["","",null]`) {
			t.Errorf("%s is %s with %s, want %s with %q", c.name, got.Status, left, c.want, c.trace)
		}
	}
}

func TestExpirePassesOverAnActionThatIsBeingDecided(t *testing.T) {
	s := newSite(t)
	overdue := models.Action{Status: models.Pending, ExpiresAt: new(time.Now().Add(-time.Hour))}
	locked, free := s.add(overdue), s.add(overdue)
	s.must(s.db.Transact(t.Context(), func(tx *database.Tx) error {
		if _, err := Lock(t.Context(), tx, locked); err != nil {
			return err
		}
		return s.Expire(t.Context())
	}))
	if a, b := s.stored(locked).Status, s.stored(free).Status; a != models.Pending || b != models.Expired {
		t.Errorf("the locked one is %s, and the other %s", a, b)
	}
}

// Two undos of one write can both stand, once the first has been undone and redone.
func TestMarkUndoneFollowsTheChain(t *testing.T) {
	s := newSite(t)
	write := s.add(models.Action{Status: models.Executed})
	undo := func(target uuid.UUID, want models.Status) uuid.UUID {
		t.Helper()
		by := s.add(models.Action{Status: models.Executed, UndoesUID: &target})
		s.must(s.db.Transact(t.Context(), func(tx *database.Tx) error {
			action, err := Lock(t.Context(), tx, target)
			if err != nil {
				return err
			}
			return MarkUndone(t.Context(), tx, action, by)
		}))
		if got := s.stored(write); got.Status != want || (got.UndoneByUID != nil) != (want == models.Undone) || s.stored(target).Status != models.Undone {
			t.Fatalf("the write is %s by %v, want %s; the target is %s", got.Status, got.UndoneByUID, want, s.stored(target).Status)
		}
		return by
	}
	first := undo(write, models.Undone)
	redo := undo(first, models.Executed)
	second := undo(write, models.Undone)
	undo(redo, models.Undone)
	undo(second, models.Executed)
	undo(first, models.Executed)
}
