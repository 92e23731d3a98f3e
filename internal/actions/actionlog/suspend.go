package actionlog

import (
	"context"
	"strings"
	"time"

	"github.com/google/uuid"
	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// suspend sets aside the graduation under which an undone action ran, and every other that would let it run again.
func suspend(ctx context.Context, tx *database.Tx, action *models.Action) error {
	if action.Graduation == "" {
		return nil
	}
	app, err := appOf(ctx, tx, action)
	if err != nil {
		return err
	}
	effect, err := journal.Read(ctx, tx, action.UID)
	if err != nil {
		return err
	}
	name, err := nameNow(ctx, tx, app.UID, action.Graduation, action.CreatedAt)
	if err != nil {
		return err
	}
	deed := policy.Deed{Playbook: action.Playbook, Effect: effect, Recipients: action.Recipients, Now: action.CreatedAt}
	deed.Tool, _, _ = strings.Cut(name, " ")
	deed.Arguments, _ = exactjson.Parse([]byte(action.Arguments)) // they were checked
	suspensions := []models.Suspension{{AppUID: app.UID, Graduation: name, ActionUID: action.UID}}
	for _, g := range app.Graduations {
		if g.Tier != catalog.DraftAndApprove && policy.Covers(app, g, deed) {
			suspensions = append(suspensions, models.Suspension{AppUID: app.UID, Graduation: g.String(), ActionUID: action.UID})
		}
	}
	return tx.Gorm(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&suspensions).Error
}

// NoteRenames records that some tools have new names from now on. Older entries keep the old ones.
func NoteRenames(ctx context.Context, tx *database.Tx, app uuid.UUID, was, became []string) error {
	_, err := tx.Exec(ctx, "INSERT INTO remit.tool_renames SELECT $1, $2, * FROM unnest($3::text[], $4::text[])", app, database.Now(), was, became)
	return err
}

// nameNow returns what the graduation that had a name at some time is called today.
func nameNow(ctx context.Context, tx *database.Tx, app uuid.UUID, name string, then time.Time) (string, error) {
	was, _, _ := strings.Cut(name, " ") // a name starts with its tool
	var tool string
	err := tx.QueryRow(ctx, `
		WITH RECURSIVE names (tool, since) AS (
			SELECT $2::text, $3::timestamptz
			UNION ALL
			SELECT next.* FROM names, LATERAL (
				SELECT became, created_at FROM remit.tool_renames WHERE app_uid = $1 AND was = tool AND created_at > since ORDER BY created_at LIMIT 1) next)
		SELECT tool FROM names ORDER BY since DESC LIMIT 1`, app, was, then).Scan(&tool)
	return tool + name[len(was):], err
}
