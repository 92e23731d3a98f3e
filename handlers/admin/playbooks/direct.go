package playbooks

import (
	"cmp"

	"remit/internal/access/catalog"
	"remit/internal/actions/graduation"
	"remit/internal/apps/appfile"
	views "remit/views/admin"
)

// directSteps shows what SendDirectly would do for each of some graduations that needs it, by the graduation's name.
func directSteps(app *catalog.App, graduations []*catalog.Graduation) (map[string]views.DirectSteps, error) {
	changes := map[string]views.DirectSteps{}
	for _, g := range graduations {
		if len(graduation.Drafts(app, g)) == 0 {
			continue
		}
		changed := app.Clone()
		steps := graduation.Drafts(changed, g)
		before, beforeErr := appfile.ExportSteps(steps)
		if err := graduation.SendDirectly(changed, g); err != nil {
			changes[g.String()] = views.DirectSteps{Problem: err.Error()}
			continue
		}
		after, err := appfile.ExportSteps(steps)
		if err = cmp.Or(beforeErr, err); err != nil {
			return nil, err
		}
		changes[g.String()] = views.DirectSteps{Before: before, After: after}
	}
	return changes, nil
}
