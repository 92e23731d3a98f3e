package apps

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/access/rename"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/actions/spending"
	"remit/internal/data/attach"
	"remit/internal/data/tables"
	"remit/internal/org/auth"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Plan is what a change does.
type Plan struct {
	// Before is nil for a new app.
	Before, After *catalog.App
	Steps         []tables.Step
	// Invitations holds, by email, the path of the link for each new member who had no account.
	Invitations map[string]string
	// SQL is what is done to attached tables, and Privileges what Remit's role needs for those that it takes on.
	SQL        []string
	Privileges []attach.Privilege
	// Left says what stays in sources that are gone.
	Left []string
	// Hidden names the new columns, as table.column, that were redacted for the roles of an Attachment's HideFrom.
	Hidden []string

	taken   []*catalog.Table
	notices []string
	// altered are the transactions in sources whose triggers change.
	altered []*database.Tx
	// look names a source whose tables are to be compared with it.
	look string
	// Warnings say what is unwise or no longer works. They are logged with the change.
	Warnings []string

	postponed []postponed
	renames   *rename.Map
	fromFile  bool
}

// Losses lists the steps that destroy data.
func (p *Plan) Losses() []tables.Step {
	return slices.DeleteFunc(slices.Clone(p.Steps), func(step tables.Step) bool { return step.Loss == "" })
}

func (p *Plan) carryOut(ctx context.Context, tx *database.Tx, actor audit.Actor, inspector Inspector) error {
	before, app := p.Before, p.After
	if before == nil {
		before, app.UID = &catalog.App{Slug: app.Slug}, models.NewUID()
	}
	inForce, before := before, before.AsAccepted()
	app.Pause = before.Pause // no file and no form can say it
	if app.Slug != before.Slug {
		return fault.Field("app", "cannot change, since agents' addresses hold it")
	}
	if err := p.holdSources(ctx, tx); err != nil {
		return err
	}
	attached := resolution{before: before, app: app}
	if err := attached.resolve(ctx, tx, p.look); err != nil {
		return err
	}
	p.taken, p.Hidden = attached.taken, attached.hidden
	if err := Check(app); err != nil {
		return blameChange(before, app, err)
	}
	if err := policy.CheckScopesKept(before, app); err != nil {
		return err
	}
	p.renames = rename.Between(before, app) // while a retyped column still has its id
	retyped := assignIDs(before, app)
	noteLinks(app)
	serverSteps, err := bindServers(ctx, tx, app)
	if err != nil {
		return err
	}
	withdraw(inForce, app)
	if p.Before != nil && app.Encode() == inForce.Encode() && len(serverSteps)+len(p.taken) == 0 {
		return nil
	}

	if err := p.inspect(ctx, tx, inspector, before); err != nil {
		return err
	}
	if err := followPauses(ctx, tx, before, app); err != nil {
		return err
	}
	app.Version = before.Version + 1
	if err := store(ctx, tx, app, p.Before == nil); err != nil {
		return err
	}
	if err := tellOfDrift(ctx, tx, before, app); err != nil {
		return err
	}
	was := p.Before
	if was != nil {
		was = before
	}
	schemaSteps, err := tables.Migrate(ctx, tx, was, app, retyped, actionlog.CountUndoable)
	if err != nil {
		return err
	}
	p.Steps = describeChange(p.Before, app, append(schemaSteps, serverSteps...))
	if err := p.inviteNewMembers(ctx, tx, actor, before); err != nil {
		return err
	}
	return actionlog.Audit(ctx, tx, actor, p.entry())
}

func (p *Plan) inviteNewMembers(ctx context.Context, tx *database.Tx, actor audit.Actor, before *catalog.App) error {
	for _, member := range p.After.Members {
		if before.Member(member.Email) != nil {
			continue
		}
		path, err := auth.Invite(ctx, tx, actor, member.Email)
		if err != nil {
			return err
		}
		if path != "" {
			p.Invitations[member.Email] = path
		}
	}
	return nil
}

func store(ctx context.Context, tx *database.Tx, app *catalog.App, isNew bool) error {
	row := models.App{UID: app.UID, Slug: app.Slug, Definition: app.Encode(), Version: app.Version}
	if !isNew {
		if err := spending.DropUnused(ctx, tx, app); err != nil {
			return err
		}
		return tx.Gorm(ctx).Select("definition", "version").Updates(&row).Error
	}
	err := tx.Gorm(ctx).Create(&row).Error
	if database.State(err) == database.UniqueViolation {
		return (&fault.Error{Code: fault.Conflict, Message: "there is already an app called " + app.Slug, Cause: errSlugTaken}).At("app")
	}
	return err
}

func (p *Plan) entry() audit.Entry {
	entry := audit.Entry{App: &p.After.UID, Act: "app.change", Summary: p.Steps[0].Text}
	if p.Before == nil {
		entry.Act = "app.create"
	} else if len(p.Steps) > 1 {
		entry.Summary = fmt.Sprintf("%s, and %s", fault.Shorten(entry.Summary, 120), catalog.Count(len(p.Steps)-1, "other change"))
	}
	for _, step := range p.Steps {
		entry.Details = append(entry.Details, step.Text)
	}
	for _, warning := range p.Warnings {
		entry.Details = append(entry.Details, "warning: "+warning)
	}
	return entry
}

func refuseLoss(losses []tables.Step) error {
	lines := make([]string, len(losses))
	for i, step := range losses {
		lines[i] = step.Text + " (" + step.Loss + ")"
	}
	return &fault.Error{Code: fault.Conflict, Cause: ErrDataLoss, Message: "This would destroy data, so nothing was changed: " + strings.Join(lines, "; ") + "."}
}
