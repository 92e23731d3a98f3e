package notices

import (
	"context"
	"errors"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/tools/remote"
	"remit/models"
)

// TellOfLapses tells each admin once that a sign-in to a tool server has lapsed: by a notification, and also by email
// or Slack if they have chosen to be told that way.
func (s *Service) TellOfLapses(ctx context.Context) (failures error) {
	var lapsed []string
	var admins []*models.Person
	title := func(server string) string { return "The sign-in to the tool server " + server + " has lapsed" }
	link := func(server string) string { return "/settings/tool-servers/" + server }
	all, err := s.Apps.List(ctx)
	if len(all) == 0 {
		return err // a notification needs an app, and with none nothing uses a server
	}
	err = s.DB.Transact(ctx, func(tx *database.Tx) (err error) {
		if lapsed, err = remote.TakeLapses(ctx, tx); err != nil || len(lapsed) == 0 {
			return err
		}
		err = tx.Gorm(ctx).Find(&admins, "admin AND NOT disabled").Error
		for _, server := range lapsed {
			app := all[max(0, slices.IndexFunc(all, func(app *catalog.App) bool { return app.Binding(server) != nil }))]
			for _, admin := range admins {
				err = errors.Join(err, Leave(ctx, tx, app, admin, title(server), link(server)))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, admin := range admins {
		choice, err := s.Choice(ctx, admin)
		failures = errors.Join(failures, err)
		for _, server := range lapsed {
			if choice.Channel != "" {
				failures = errors.Join(failures, s.send(ctx, admin, choice, title(server), link(server)))
			}
		}
	}
	return failures
}
