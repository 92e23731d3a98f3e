package actionlog

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/models"
)

func (s site) verify(anchors ...Head) Verdict {
	s.Helper()
	verdict, err := Chain{s.db}.Verify(s.Context(), anchors...)
	s.must(err)
	return verdict
}

// holds asserts that the log verifies, with so many entries.
func (s site) holds(entries int) Verdict {
	s.Helper()
	verdict := s.verify()
	if len(verdict.Breaks) > 0 || verdict.Entries != entries {
		s.Errorf("want %d entries and no break, got %+v", entries, verdict)
	}
	return verdict
}

func (s site) export() string {
	s.Helper()
	var out bytes.Buffer
	s.must(Chain{s.db}.Export(s.Context(), &out))
	return out.String()
}

func (s site) prune(spared ...uuid.UUID) int {
	s.Helper()
	pruned, err := Chain{s.db}.Prune(s.Context(), Pruning{Before: time.Now(), Spared: func(a *models.Action) bool {
		return len(spared) > 0 && a.UID == spared[0]
	}})
	s.must(err)
	return pruned
}

// edited adds an action that one person has edited and another approved.
func (s site) edited() uuid.UUID {
	s.Helper()
	uid := s.add(models.Action{Status: models.Pending, OriginalArguments: `{"amount":20}`})
	s.must(s.db.Transact(s.Context(), func(tx *database.Tx) error {
		return Record(s.Context(), tx, []*models.Decision{
			{ActionUID: uid, PersonUID: uuid.New(), Person: "ann", Verb: models.Edit, Revision: 1, Changes: []string{"amount: 20 → SECRET"}},
			{ActionUID: uid, PersonUID: uuid.New(), Person: "ben", Verb: models.Approve, Revision: 2},
		})
	}))
	s.must(s.move(uid, models.Pending, models.Executed))
	return uid
}

func TestTamperingInsideAGroupIsFoundAtItsSeal(t *testing.T) {
	s := newSite(t)
	app := s.app(uuid.New())
	other := aRead(app)
	other.Agent = "other"
	s.append(aRead(app))
	read, decided, undone := s.append(other), s.edited(), s.add(models.Action{Status: models.Executed})
	s.holds(4)
	s.must(s.move(undone, models.Executed, models.Undone))
	anchor := s.holds(4).Head
	tables := strings.Fields("actions unsealed reads readers decisions seal_groups reseals")
	s.exec("CREATE SCHEMA saved")
	for _, table := range tables {
		s.exec("CREATE TABLE saved." + table + " AS TABLE remit." + table)
	}

	type found struct {
		at  int64
		why string
	}
	const group = "UPDATE remit.seal_groups SET %s WHERE position = 1"
	changes := map[string]found{
		"DELETE FROM remit.reads WHERE uid = @read":                                                                                {2, "has been removed"},
		"DELETE FROM remit.readers WHERE agent = 'other'":                                                                          {2, "has been removed"},
		"UPDATE remit.reads SET reader = (SELECT reader FROM remit.readers WHERE agent = 'robot')":                                 {2, "who called what"},
		"UPDATE remit.reads SET created_at = now() WHERE uid = @read":                                                              {2, "who called what"},
		"UPDATE remit.reads SET conversation = 'x' WHERE uid = @read":                                                              {2, "who called what"},
		"UPDATE remit.reads SET arguments = '{}' WHERE uid = @read":                                                                {2, "arguments"},
		"UPDATE remit.reads SET reasoning = '' WHERE uid = @read":                                                                  {2, "arguments"},
		"UPDATE remit.reads SET pruned_at = now(), reasoning = '' WHERE uid = @read":                                               {2, "arguments"},
		"UPDATE remit.reads SET pruned_at = now(), arguments = '{}', reasoning = '' WHERE uid = @read":                             {2, "no pruning on record"},
		"INSERT INTO remit.reads SELECT gen_random_uuid(), reader, now(), NULL, '', '{}', '' FROM remit.reads LIMIT 1":             {0, "has no seal"},
		"DELETE FROM remit.decisions WHERE verb = 'edit'":                                                                          {3, "who decided"},
		"UPDATE remit.decisions SET person = 'eve' WHERE verb = 'approve'":                                                         {3, "who decided"},
		"UPDATE remit.decisions SET revision = 1":                                                                                  {3, "who decided"},
		"UPDATE remit.decisions SET changes = NULL":                                                                                {3, "arguments"},
		`UPDATE remit.actions SET result = 'x' WHERE uid = @decided; INSERT INTO remit.reseals VALUES (@decided, 1e12, @standing)`: {3, "status or result"},
		`UPDATE remit.actions SET result = 'x' WHERE uid = @decided; INSERT INTO remit.reseals VALUES (@decided, 4, @standing)`:    {3, "status or result"},
		`INSERT INTO remit.reads SELECT @decided, reader, now(), NULL, '', '{}', '' FROM remit.reads LIMIT 1`:                      {3, "given its uid"},
		`INSERT INTO remit.actions SELECT (jsonb_populate_record(a, jsonb_build_object('uid', @read))).* FROM remit.actions a LIMIT 1;
			DELETE FROM remit.unsealed`: {2, "given its uid"},
		"DELETE FROM remit.reseals":                                             {4, "status or result"},
		"UPDATE remit.reseals SET replaces = 'x'":                               {4, "status or result"},
		fmt.Sprintf(group, "statuses[2] = 'refused'"):                           {2, "changed or moved"},
		fmt.Sprintf(group, "undone_by[3] = gen_random_uuid()"):                  {3, "changed or moved"},
		fmt.Sprintf(group, "action_uids[2] = @decided, action_uids[3] = @read"): {2, "changed or moved"},
		fmt.Sprintf(group, "action_uids = action_uids[:3]"):                     {4, "it has been removed"},
		fmt.Sprintf(group, "hashes = substr(hashes, 1, 70)"):                    {3, "changed or moved"},
		fmt.Sprintf(group, "statuses = '{}'"):                                   {1, "changed or moved"},
	}
	for _, column := range strings.Fields("agent person via tool summary reason sight") {
		changes["UPDATE remit.readers SET "+column+" = 'x' WHERE agent = 'other'"] = found{2, "who called what"}
	}
	for change, want := range changes {
		s.exec(strings.NewReplacer("@standing", fmt.Sprintf(`'\x%x'`, (&record{Action: *s.stored(decided)}).state().standing()),
			"@read", "'"+read.String()+"'", "@decided", "'"+decided.String()+"'").Replace(change))
		if breaks := s.verify().Breaks; len(breaks) == 0 || breaks[0].Position != want.at || !strings.Contains(breaks[0].What, want.why) {
			t.Errorf("%s\nwant %v, got %v", change, want, breaks)
		}
		for _, table := range tables {
			s.exec("DELETE FROM remit." + table + "; INSERT INTO remit." + table + " OVERRIDING SYSTEM VALUE TABLE saved." + table)
		}
	}
	if breaks := s.verify(anchor).Breaks; len(breaks) > 0 {
		t.Errorf("the log was not put back: %v", breaks)
	}
}

func TestAReadIsCoveredFromTheMomentThatItIsLogged(t *testing.T) {
	for change, why := range map[string]string{
		"UPDATE remit.reads SET arguments = '{}'": "arguments",
		"DELETE FROM remit.reads":                 "the entry has been removed",
	} {
		t.Run(why, func(t *testing.T) {
			s := newSite(t)
			s.append(aRead(s.app(uuid.New())))
			s.exec(change)
			if breaks := s.verify().Breaks; len(breaks) != 1 || !strings.Contains(breaks[0].What, why) {
				t.Errorf("got %v", breaks)
			}
		})
	}
}

func TestManyReadsMakeFewGroupsAndOneChain(t *testing.T) {
	s := newSite(t)
	app := s.app(uuid.New())
	const callers, each = 50, 50
	var calling sync.WaitGroup
	for caller := range callers {
		calling.Go(func() {
			for n := range each {
				err := s.Append(NewEntry(aRead(app), 1))
				if caller < 2 && n == each-1 && err == nil {
					err = Chain{s.db}.Extend(t.Context())
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	calling.Wait()
	head := s.holds(callers * each).Head
	if groups, lines := s.count("remit.seal_groups"), strings.Count(s.export(), "\n"); groups < 3 || groups > 6 || lines != callers*each || head.Position != callers*each {
		t.Errorf("%d groups, %d lines, head %v", groups, lines, head)
	}
}

func TestPruningEmptiesEveryKindOfEntryAndComesBackForTheSpared(t *testing.T) {
	s := newSite(t)
	read := aRead(s.app(uuid.New()))
	read.Arguments, read.Reasoning = `{"filter":"SECRET"}`, "SECRET"
	s.append(read)
	s.edited()
	s.holds(2)
	spared, changed := s.add(models.Action{Status: models.Executed, Note: "SECRET"}), s.add(models.Action{Status: models.Executed, Result: `"SECRET"`})
	s.holds(4)
	s.must(s.move(changed, models.Executed, models.Undone))
	anchor := s.holds(4).Head

	for _, round := range []struct {
		spared                   []uuid.UUID
		pruned, secrets, unswept int
	}{
		{[]uuid.UUID{spared}, 3, 1, 1},
		{[]uuid.UUID{spared}, 0, 1, 1},
		{nil, 1, 0, 0},
	} {
		pruned := s.prune(round.spared...)
		secrets, unswept := strings.Count(s.export(), "SECRET"), s.count(fmt.Sprint("remit.seal_groups WHERE NOT cleared AND position <= ", anchor.Position))
		if pruned != round.pruned || secrets != round.secrets || unswept != round.unswept {
			t.Errorf("pruned %d, leaving %d secrets and %d groups to sweep; want %+v", pruned, secrets, unswept, round)
		}
	}
	if left := s.count("remit.decisions d WHERE d::text LIKE '%SECRET%'") + s.count("remit.reads r WHERE r::text LIKE '%SECRET%'"); left > 0 {
		t.Errorf("%d rows still hold the secret", left)
	}
	if !strings.Contains(s.export(), `"person":"ann","verb":"edit","revision":1`) {
		t.Error("the export no longer says who edited")
	}

	// A pruned entry can still be undone by the undo of its undo, and is then sealed with the hashes that it had.
	s.must(s.db.Transact(t.Context(), func(tx *database.Tx) error {
		action, err := Lock(t.Context(), tx, changed)
		if err != nil {
			return err
		}
		action.Status = models.Executed
		return Transition(t.Context(), tx, action, models.Undone)
	}))
	if verdict := s.verify(anchor); len(verdict.Breaks) > 0 || verdict.Pruned != 4 {
		t.Errorf("%+v", verdict)
	}
	s.exec("UPDATE remit.actions SET pruned_hashes = sha256('a') || substr(pruned_hashes, 33) WHERE uid = $1", spared)
	if breaks := s.verify().Breaks; len(breaks) != 1 || breaks[0].Action != spared {
		t.Errorf("with other hashes: %v", breaks)
	}
}

func TestParseHead(t *testing.T) {
	hash := strings.Repeat("ab", 32)
	for text, ok := range map[string]bool{
		"12:" + hash: true, " 12:" + hash + "\n": true, "0:": true,
		"12:": false, "12:ab": false, "-1:" + hash: false, hash: false, "12:" + hash + "ab": false, "": false,
	} {
		if head, err := ParseHead(text); (err == nil) != ok || (ok && head.String() != strings.TrimSpace(text)) {
			t.Errorf("%q gave %v, %v", text, head, err)
		}
	}
}
