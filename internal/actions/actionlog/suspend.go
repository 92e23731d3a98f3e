package actionlog

import (
	"context"
	"strings"

	"gorm.io/gorm/clause"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/graduation"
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
	name, err := graduation.NameNow(ctx, tx, app.UID, action.Graduation, action.CreatedAt)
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
