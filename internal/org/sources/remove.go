package sources

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/data/attach"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Remove forgets a source, and takes Remit's schema out of it. With gone, it goes ahead even if the database cannot be
// reached. left says what stays there.
func (s *Store) Remove(ctx context.Context, actor audit.Actor, name string, gone bool) (left []string, err error) {
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		source, err := s.hold(ctx, tx, name)
		switch {
		case err != nil:
			return err
		case !source.stored:
			return errNoSource(name)
		case len(source.Apps) > 0:
			return fault.New(fault.Conflict, "The source %s cannot be removed: %s. Detach them first, on its page or with remit detach %s --source %[1]s.", name, source.use(), source.Apps[0].Slug)
		}
		var attempts []*models.Attempt
		if err := tx.Gorm(ctx).Omit("held").Find(&attempts, "source = ?", name).Error; err != nil {
			return err
		}
		there, err := tx.Visit(ctx, name)
		switch {
		case err == nil:
			left, err = unlink(ctx, there, source, attempts)
		case gone:
			left, err = abandon(ctx, tx, attempts)
		default:
			return fault.New(fault.Unavailable, "The source %s cannot be reached to take Remit's schema out of it. %s If it is gone for good, say so: on its page, or with --gone.", name, why(err))
		}
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `
			WITH identity AS (DELETE FROM remit.settings WHERE name = $1), attempts AS (DELETE FROM remit.attempts WHERE source = $2)
			DELETE FROM remit.secrets WHERE name = $1`, secretPrefix+name, name)
		if err != nil {
			return err
		}
		if err := actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "source.remove", Summary: "remove the source " + name, Details: left}); err != nil || there == nil {
			return err
		}
		return there.Commit(ctx)
	})
	if err != nil {
		return nil, err
	}
	return left, s.Refresh(ctx)
}

func unlink(ctx context.Context, there *database.Tx, source *Source, attempts []*models.Attempt) ([]string, error) {
	if source.Open > 0 {
		return nil, fault.New(fault.Conflict, "The source %s cannot be removed yet: %s. A running server does that within a minute.", source.Name, source.use())
	}
	left, err := clearAndUnlink(ctx, there, attempts)
	if pg, refused := errors.AsType[*pgconn.PgError](err); refused {
		return nil, fault.New(fault.Conflict, "The source %s refused to drop Remit's schema: %s. %s", source.Name, pg.Message, pg.Detail)
	} else if left == "" {
		return nil, err
	}
	return []string{left}, err
}

// clearAndUnlink first clears the receipts to which no server has come yet.
func clearAndUnlink(ctx context.Context, there *database.Tx, settled []*models.Attempt) (left string, err error) {
	link, err := attach.ReadLink(ctx, there)
	if err != nil {
		return "", err
	}
	if link.Whole && len(settled) > 0 {
		var uids database.UIDs
		for _, attempt := range settled {
			uids = append(uids, attempt.UID)
		}
		if err := journal.ClearReceipts(ctx, there, uids, database.UIDs{}); err != nil {
			return "", err
		}
	}
	return attach.Unlink(ctx, there)
}

// abandon ends as unknown the writes about which only the source could tell.
func abandon(ctx context.Context, tx *database.Tx, attempts []*models.Attempt) ([]string, error) {
	left := []string{"The database was not reached. Any schema and triggers of Remit are still there, and a DBA can remove them with: " + attach.UnlinkSQL}
	for _, attempt := range attempts {
		if open, err := actionlog.Claim(ctx, tx, attempt); err != nil {
			return nil, err
		} else if !open {
			continue
		}
		if err := actionlog.Doubt(ctx, tx, attempt); err != nil {
			return nil, err
		}
		left = append(left, fmt.Sprintf("Whether the action %s was written there stays unknown.", attempt.ActionUID))
	}
	return left, nil
}
