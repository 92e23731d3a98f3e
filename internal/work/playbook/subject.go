package playbook

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/models"
)

// Subject is the row that set a run off.
type Subject struct {
	Table      *catalog.Table
	UID, Label string
}

// Subjects returns, by run, the rows that set some runs off, as they are called now. It leaves out those that are gone,
// or that the viewer may not read.
func (s *Service) Subjects(ctx context.Context, viewer *policy.Access, runs ...*models.Run) (map[uuid.UUID]Subject, error) {
	uids := make([]uuid.UUID, len(runs))
	for i, run := range runs {
		uids[i] = run.UID
	}
	var causes []struct {
		UID                uuid.UUID
		Collection, Record string
	}
	// A record starts with its uid, and may be large.
	err := s.DB.Gorm(ctx).Raw(`SELECT uid, definition::jsonb #>> '{trigger,collection}' AS collection, substring(cause->>'record' FROM 9 FOR 36) AS record
		FROM remit.runs WHERE uid IN ? AND app_uid = ? AND definition <> '' AND cause->>'record' LIKE '{"uid":"%'`, uids, viewer.App.UID).Scan(&causes).Error
	if err != nil {
		return nil, err
	}
	records, subjects := map[string][]string{}, map[uuid.UUID]Subject{}
	for _, cause := range causes {
		records[cause.Collection] = append(records[cause.Collection], cause.Record)
	}
	for name, uids := range records {
		table := viewer.App.Table(name)
		if table == nil || !viewer.View(table).Readable() {
			continue
		}
		labels, err := tables.Session{DB: s.DB.Pool, Now: database.Now()}.Labels(ctx, viewer.View(table), uids...)
		if err != nil {
			return nil, err
		}
		for _, cause := range causes {
			if label, found := labels[cause.Record]; found && cause.Collection == name {
				subjects[cause.UID] = Subject{table, cause.Record, label}
			}
		}
	}
	return subjects, nil
}

// Unfinished counts a playbook's calls that wait for a person, and its runs under way.
func (s *Service) Unfinished(ctx context.Context, admin *policy.Access, playbook string) (held, runs int, err error) {
	if held, err = s.Log.Count(ctx, actionlog.Query{Viewers: []*policy.Access{admin}, Status: models.Pending, Playbook: playbook}); err == nil {
		err = s.DB.Pool.QueryRow(ctx, "SELECT count(*) FROM remit.runs WHERE app_uid = $1 AND playbook = $2 AND status IN ('running', 'waiting')",
			admin.App.UID, playbook).Scan(&runs)
	}
	return held, runs, err
}
