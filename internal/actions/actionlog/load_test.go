package actionlog

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/platform/expect"
	"remit/models"
)

func TestAGetterGivesWhatGetDoes(t *testing.T) {
	s := newSite(t)
	app, past := s.app(uuid.New()), new(time.Now().Add(-time.Hour))
	s.append(aRead(app))
	changeset := s.add(models.Action{Status: models.Executed, Kind: models.KindChangeset, Recipients: []string{"a@example.com"}})
	for _, action := range []models.Action{
		{Status: models.Running, Kind: models.KindMessage, ChangesetUID: &changeset},
		{Status: models.Executed, Result: `{"count":1}`, Preview: new(`{"facts":[{"label":"To"}]}`), Named: []int32{11}, DecidedAt: past},
		{Status: models.Refused, Error: &models.Failure{Code: "invalid", Message: "No."}},
		{Status: models.Executed, Result: `"` + strings.Repeat("x", 2*smallAction) + `"`},
		{Status: models.Pending, ExpiresAt: new(time.Now().Add(time.Hour))},
	} {
		s.add(action)
	}
	listed, _, err := s.List(t.Context(), Query{Everywhere: true, Limit: 10})
	s.must(err)
	expect.Same(t, len(listed), 7)
	get, err := s.GetterOf(t.Context(), listed)
	s.must(err)
	spell := func(action *models.Action, err error) string {
		s.must(err)
		spelled, err := json.Marshal(action)
		s.must(err)
		return string(spelled)
	}
	for _, action := range listed {
		expect.Same(t, spell(get(t.Context(), action.UID.String())), spell(s.Get(t.Context(), action.UID.String())))
	}
}
