package apps

import (
	"context"
	"errors"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/data/attach"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// holdSources keeps each source that the app begins to use from being removed, or led elsewhere, until the change has
// committed. From then on its tables do that.
func (p *Plan) holdSources(ctx context.Context, tx *database.Tx) error {
	for _, source := range catalog.Databases(p.After.Tables) {
		if source != "" && (p.Before == nil || len(p.Before.AttachedIn(source)) == 0) {
			if err := tx.HoldSource(ctx, source); err != nil {
				return err
			}
		}
	}
	return nil
}

// govern puts Remit's trigger on the attached tables that need it, and takes it off the others. A dry run takes no
// lock on them. What it does in sources waits for commitSources.
func (p *Plan) govern(ctx context.Context, tx *database.Tx, options Options) error {
	all := p.After.AttachedTables()
	if p.Before != nil {
		all = append(all, p.Before.AttachedTables()...)
	}
	for _, source := range catalog.Databases(all) {
		statements := tables.TriggerSQL(source, p.Before, p.After)
		asking := slices.DeleteFunc(p.After.AttachedIn(source), func(t *catalog.Table) bool { return !p.asksFor(t) })
		if len(statements)+len(asking) == 0 {
			continue
		}
		there, err := tx.Visit(ctx, source)
		if err != nil && options.Gone && !p.After.Writes(source) && len(asking) == 0 {
			p.leave(source)
			continue
		} else if err != nil {
			return err
		}
		if err := p.governIn(ctx, there, asking, statements, options.DryRun); err != nil {
			return err
		}
	}
	return nil
}

// asksFor reports whether a table may need a privilege that it did not.
func (p *Plan) asksFor(table *catalog.Table) bool {
	if slices.Contains(p.taken, table) {
		return true
	}
	return p.Before != nil && p.Before.TableByID(table.ID) != nil && attach.NeedsMore(p.Before.TableByID(table.ID), table)
}

func (p *Plan) governIn(ctx context.Context, there *database.Tx, asking []*catalog.Table, statements []string, dryRun bool) error {
	source := there.Source()
	privileges, err := attach.Privileges(ctx, there, asking)
	if err != nil {
		return err
	}
	if source != "" && len(statements) > 0 && p.After.Writes(source) {
		link, err := linkFor(ctx, there)
		if err != nil {
			return err
		}
		if privileges = append(privileges, link.Privileges...); !link.Whole {
			statements = slices.Insert(statements, 0, journal.LinkSQL)
		}
	}
	hidden, err := attach.RowsHidden(ctx, there, asking)
	if err != nil {
		return err
	}
	if source != "" && len(statements) > 0 {
		p.SQL = append(p.SQL, "-- In the source "+source+":")
	}
	p.SQL, p.Privileges, p.notices = append(p.SQL, statements...), append(p.Privileges, privileges...), append(p.notices, hidden...)
	if missing := attach.Missing(privileges); len(missing) > 0 {
		return &fault.Error{Code: fault.Conflict, Cause: ErrPrivilege, Message: "Remit's database role lacks privileges" + of(source) + ", so nothing was changed. The owner can give them with:\n" +
			strings.Join(attach.Grants(missing), "\n")}
	}
	if dryRun {
		return nil
	}
	if source != "" {
		p.altered = append(p.altered, there)
	}
	return tables.RunTriggerSQL(ctx, there, statements)
}

// linkFor returns the state of Remit's schema in a source that it is to write.
func linkFor(ctx context.Context, there *database.Tx) (attach.Link, error) {
	if why, err := attach.ReadsOnly(ctx, there); err != nil {
		return attach.Link{}, err
	} else if why != "" {
		return attach.Link{}, fault.New(fault.Conflict, "Nothing in the source %s can be written: %s. Attach its tables read-only, or connect the primary as a role that may write.", there.Source(), why)
	}
	if err := attach.HoldLink(ctx, there); err != nil {
		return attach.Link{}, err
	}
	link, err := attach.ReadLink(ctx, there)
	if err == nil && link.Published && !link.Whole {
		return link, fault.New(fault.Conflict, "The source %s has a publication FOR ALL TABLES, whose subscribers would stop at Remit's new tables. "+
			"A DBA must first make the schema %s on each subscriber, and then there. remit source test %[1]s --sql prints its SQL.", there.Source(), journal.LinkSchema)
	}
	return link, err
}

// leave notes what stays in a source that is gone.
func (p *Plan) leave(source string) {
	var names []string
	for _, table := range p.Before.AttachedIn(source) {
		if table.Source.Journaled() {
			names = append(names, table.Source.String())
		}
	}
	p.Left = append(p.Left, "the source "+source+" was not reached, so Remit's triggers stay on "+strings.Join(names, ", ")+
		". Should it come back, a DBA can remove them with: "+strings.Join(tables.TriggerSQL(source, p.Before, p.After), " "))
}

func (p *Plan) logLeft(ctx context.Context, tx *database.Tx, actor audit.Actor) error {
	if len(p.Left) == 0 {
		return nil
	}
	return actionlog.Audit(ctx, tx, actor, audit.Entry{App: &p.After.UID, Act: "source.leave", Summary: "leave triggers in a source that is gone", Details: p.Left})
}

// commitSources is the last step before home commits. Should that then fail, the triggers are not as the app says: a missing
// one is drift, and a spare one is replaced by the next attempt.
func (p *Plan) commitSources(ctx context.Context) error {
	for _, there := range p.altered {
		if err := there.Commit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// diagnosed tells an admin why a source does not answer. What Remit changes by itself may end in an answer to an agent.
func diagnosed(actor audit.Actor, err error) error {
	if actor.Itself || !errors.Is(err, database.ErrSourceDown) {
		return err
	}
	told := *fault.From(err)
	told.Message, _, _ = strings.Cut(told.Message, ",")
	told.Message += ", so nothing was changed. " + database.Diagnose(err) + " If it is gone for good, its page under Settings can detach its tables, and so can remit detach APP --source NAME --gone."
	return &told
}
