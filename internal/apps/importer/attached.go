package importer

import (
	"context"
	"errors"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Commit runs work in a transaction at home and, if one is named, in a source, and commits both as the gate does for
// any call. work returns the action that it has logged.
type Commit func(ctx context.Context, source string, app *catalog.App, work func(*database.Tx) (*models.Action, error)) error

var errOvertaken = fault.New(fault.Conflict, "The app changed while the file was being imported. Nothing was imported; try again.")

// fillAttached imports the job's one sheet into an attached table.
func (r *run) fillAttached(ctx context.Context, store *apps.Store, app *catalog.App, source string) error {
	app, err := store.Notice(ctx, app, app.AttachedIn(source))
	if err != nil {
		return err
	}
	loads, total, err := r.plan(app)
	if err != nil {
		return err
	}
	batch, err := tables.ReadBatch(loads[0])
	if err != nil {
		return err
	} else if r.copied != total {
		return errFileChanged
	}
	r.progress(Saving, total, total)
	var action *models.Action
	err = r.Commit(ctx, source, app, func(tx *database.Tx) (*models.Action, error) {
		if now, err := store.Use(ctx, tx, app.UID); err != nil {
			return nil, err
		} else if now.Version != app.Version {
			return nil, errOvertaken
		}
		entry := newEntry(app)
		preview, err := writeBatch(ctx, tx, policy.Authority(app), entry, batch)
		if err != nil {
			return nil, err
		}
		// The tables' triggers may have written more than the file has.
		r.describe(&entry, loads, total, len(preview.Effect))
		if err := r.obeyRules(ctx, tx, app, &entry); err != nil {
			return nil, err
		}
		action = audit.Action(r.actor, entry)
		if action.CreatedAt = database.Now(); tx.Linked() {
			action.Status = models.Running // until the source has committed
			tx.Data().Keep()
		}
		if err := actionlog.SetPreview(action, preview); err != nil {
			return nil, err
		}
		return action, actionlog.Insert(ctx, tx, action)
	})
	if errors.Is(err, actionlog.ErrOutdated) {
		return errOvertaken
	} else if err == nil && action.Status != models.Executed {
		return fault.New(fault.Conflict, "The source %s has yet to say whether the rows were written. Do not import them again before the log says that this import failed.", source)
	}
	return err
}

// writeBatch writes under the journal's eyes, and checks the effect as the gate would.
func writeBatch(ctx context.Context, tx *database.Tx, authority *policy.Access, entry audit.Entry, batch *tables.Batch) (preview actionlog.Preview, err error) {
	for _, tx := range tx.Both() {
		if _, err := tx.Exec(ctx, tables.Quiet); err != nil {
			return preview, err
		}
		if _, err := tx.Exec(ctx, journal.OpenSQL, entry.UID.String(), authority.App.UID.String()); err != nil {
			return preview, err
		}
	}
	session := tables.Session{DB: tx.Data(), Now: database.Now()}
	cascades, err := session.Cascades(ctx, authority)
	if err == nil {
		err = session.Write(ctx, authority.View(batch.Table), batch)
	}
	if err == nil {
		err = cascades.Settle(ctx)
	}
	if err == nil && tx.Linked() {
		err = journal.Fetch(ctx, tx.Data(), entry.UID)
	}
	if err == nil {
		preview.Effect, err = journal.Read(ctx, tx, entry.UID)
	}
	if err == nil {
		err = session.CheckEffect(ctx, authority, preview.Effect)
	}
	if err != nil {
		return preview, err
	}
	reached, err := cascades.Unrecorded(ctx)
	for _, beyond := range reached {
		preview.Facts = append(preview.Facts, actionlog.Beyond(beyond))
	}
	return preview, err
}
