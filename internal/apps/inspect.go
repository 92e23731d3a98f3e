package apps

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strconv"

	"remit/internal/access/catalog"
	"remit/internal/access/rename"
	"remit/internal/actions/graduation"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// Inspector checks what takes a toolbox to check, which this package does not have.
type Inspector interface {
	Playbook(*catalog.App, *catalog.Playbook) error
	Graduation(*catalog.App, *catalog.Graduation) error
	Rule(*catalog.App, *catalog.Rule) error
}

// InspectWith must be called before the store changes an app that has playbooks or graduations.
func (s *Store) InspectWith(inspector Inspector) { s.inspector = inspector }

// inspect refuses a new or changed playbook or graduation that cannot work. One that another change breaks is only
// warned of: taking a grant away must never have to wait for a playbook to be mended. A rename must not break one,
// as it would by way of a template that is used for rows of two tables.
func (p *Plan) inspect(ctx context.Context, tx *database.Tx, inspector Inspector, before *catalog.App) error {
	var problems fault.Problems
	app, carried := p.After.AsAccepted(), before.Clone()
	p.renames.Definition(carried)
	p.Warnings = append(p.Warnings, p.mentions()...)
	p.Warnings = append(p.Warnings, newHindrances(before, app)...)
	checkAllowed(before, app, &problems)
	for _, playbook := range app.Playbooks {
		subject, was := "the playbook "+playbook.Name, before.Playbook(playbook.Name)
		err := p.checkOrPostpone(subject, func(app *catalog.App) error { return inspector.Playbook(app, playbook) })
		switch {
		case err == nil:
		case was == nil, !samePlaybook(carried.Playbook(playbook.Name), playbook), !reflect.DeepEqual(carried.Templates, app.Templates),
			p.renames.Any() && inspector.Playbook(before, was) == nil && !reflect.DeepEqual(before.Templates, app.Templates):
			problems.Take("playbooks."+playbook.Name, err)
		default:
			p.Warnings = append(p.Warnings, cannotRun(subject, err))
		}
	}
	if err := p.inspectRules(ctx, tx, inspector, before, carried, &problems); err != nil {
		return err
	}
	var history *graduation.History
	for i, g := range app.Graduations {
		at := slices.IndexFunc(carried.Graduations, func(old *catalog.Graduation) bool { return reflect.DeepEqual(old, g) })
		if at >= 0 {
			problems.Take("graduations."+strconv.Itoa(i), p.checkKept(before, before.Graduations[at], g))
			continue
		}
		problems.Take("graduations."+strconv.Itoa(i), cmp.Or(rename.Dangling(app, g), CheckRecipients(g), graduation.CheckDrafts(app, g)))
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

// checkKept refuses a change that takes away what a hold names, since it would then hold nothing. Of any other
// graduation, and of a dead hold that a form leaves alone, it only warns. A file may not keep one that has only drafts to cover,
// or a pattern that matches nobody.
func (p *Plan) checkKept(before *catalog.App, was, g *catalog.Graduation) error {
	app := p.After.AsAccepted()
	err := rename.Dangling(app, g)
	// Only a tool server can still have a tool that is neither the app's nor Remit's.
	known := func(app *catalog.App, tool string) bool { return rename.Defines(app, tool) || OwnTool(app, tool) }
	if !known(app, g.Tool) && (known(before, was.Tool) || len(app.Bindings) == 0) {
		err = fault.Field("tool", "there is no tool %s", fault.Quote(g.Tool))
	}
	if unmatched := CheckRecipients(g); unmatched != nil && p.fromFile {
		return unmatched
	}
	switch drafts := graduation.CheckDrafts(app, g); {
	case drafts != nil && p.fromFile:
		return drafts
	case drafts != nil:
		p.Warnings = append(p.Warnings, "the graduation of "+g.String()+" covers nothing, since that playbook only drafts")
	case err == nil:
	case g.Tier == catalog.DraftAndApprove && (p.fromFile || known(before, was.Tool) && rename.Dangling(before, was) == nil):
		return fault.New(fault.Invalid, "the graduation of %s would hold nothing, so change or remove it first: %v", g, err)
	default:
		p.Warnings = append(p.Warnings, "the graduation of "+g.String()+" covers nothing: "+err.Error())
	}
	return nil
}

func samePlaybook(a, b *catalog.Playbook) bool {
	unpaused := *b
	unpaused.Paused, unpaused.Source = a.Paused, a.Source
	return reflect.DeepEqual(a, &unpaused)
}
