package rules

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/models"
)

// Escalate tells those to whom an app's rules escalate of each call that has waited long enough. Their right to
// approve goes by the time alone.
func Escalate(ctx context.Context, db *database.DB, app *catalog.App) error {
	for _, rule := range app.Rules {
		if rule.Escalate == nil {
			continue
		}
		if err := db.Transact(ctx, func(tx *database.Tx) error { return escalate(ctx, tx, app, rule) }); err != nil {
			return err
		}
	}
	return nil
}

func escalate(ctx context.Context, tx *database.Tx, app *catalog.App, rule *catalog.Rule) error {
	overdue, err := actionlog.LockUnescalated(ctx, tx, app.UID, rule.Name, time.Now().Add(-rule.Escalate.Wait()))
	if err != nil || len(overdue) == 0 {
		return err
	}
	var people []*models.Person
	if err := tx.Gorm(ctx).Find(&people, "NOT disabled").Error; err != nil {
		return err
	}
	now := database.Now()
	people = slices.DeleteFunc(people, func(person *models.Person) bool { return !policy.VoiceOf(app, person, now, nil).StepsIn(rule) })
	for _, action := range overdue {
		ruling := action.Ruling
		ruling.Rules[slices.Index(ruling.Names(), rule.Name)].Escalated, ruling.Widened = true, now
		if err := actionlog.SetRuling(ctx, tx, action.UID, ruling); err != nil {
			return err
		}
		for _, person := range people {
			if !(policy.Panel{App: app, Action: action, Now: now}).Counts(person) {
				continue
			}
			if err := tx.Gorm(ctx).Create(notice(app.UID, person.UID, rule, action)).Error; err != nil {
				return err
			}
		}
	}
	return nil
}

func notice(app, person uuid.UUID, rule *catalog.Rule, action *models.Action) *models.Notification {
	title := "A call has waited " + rule.Escalate.After + " under the rule " + rule.Name
	return models.NotificationFromRemit(app, person, title, "You may now approve it.", actionlog.Path(action.UID))
}
