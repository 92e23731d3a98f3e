package apps

import (
	"context"
	"reflect"
	"slices"
	"strconv"

	"remit/internal/catalog"
	"remit/internal/database"
	"remit/internal/fault"
	"remit/internal/graduation"
)

// Inspector checks what takes a toolbox to check, which this package does not have.
type Inspector interface {
	Playbook(*catalog.App, *catalog.Playbook) error
	Graduation(*catalog.App, *catalog.Graduation) error
}

// InspectWith must be called before the store changes an app that has playbooks or graduations.
func (s *Store) InspectWith(inspector Inspector) { s.inspector = inspector }

// inspect refuses a new or changed playbook or graduation that cannot work. One that another change breaks is only
// warned of: taking a grant away must never have to wait for a playbook to be mended.
func (p *Plan) inspect(ctx context.Context, tx *database.Tx, inspector Inspector, before *catalog.App) error {
	var problems fault.Problems
	app := p.After
	for _, playbook := range app.Playbooks {
		subject, was := "the playbook "+playbook.Name, before.Playbook(playbook.Name)
		err := p.checkOrPostpone(subject, func(app *catalog.App) error { return inspector.Playbook(app, playbook) })
		if err != nil && was != nil && samePlaybook(was, playbook) && reflect.DeepEqual(before.Templates, app.Templates) {
			p.Warnings = append(p.Warnings, cannotRun(subject, err))
		} else {
			problems.Take("playbooks."+playbook.Name, err)
		}
	}
	var history *graduation.History
	for i, g := range app.Graduations {
		if slices.ContainsFunc(before.Graduations, func(old *catalog.Graduation) bool { return reflect.DeepEqual(old, g) }) {
			continue
		}
		check := func(app *catalog.App) error { return inspector.Graduation(app, g) }
		problems.Take("graduations."+strconv.Itoa(i), p.checkOrPostpone("the graduation of "+g.String(), check))
		if history == nil {
			var err error
			if history, err = graduation.Read(tx.Gorm(ctx), app); err != nil {
				return err
			}
		}
		if warning := history.Of(g).Warning(); warning != "" && g.Tier != catalog.DraftAndApprove {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	return problems.Err()
}

func samePlaybook(a, b *catalog.Playbook) bool {
	unpaused := *b
	unpaused.Paused = a.Paused
	return reflect.DeepEqual(a, &unpaused)
}
