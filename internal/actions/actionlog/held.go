package actionlog

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/models"
)

// CountHeldSQL selects how many of an agent's actions wait for a person.
func CountHeldSQL(agent string) string {
	return "SELECT count(*) FROM remit.actions WHERE agent_uid = " + agent + " AND status = 'pending'"
}

// CancelHeld withdraws all of an app's held actions, with a note that says why.
func CancelHeld(ctx context.Context, tx *database.Tx, app uuid.UUID, note string) error {
	return bulkTransition{from: models.Pending, to: models.Cancelled, set: "note = $2", where: "app_uid = $1"}.run(ctx, tx, app, note)
}

// Rewrite is a held call spelled anew.
type Rewrite struct {
	// Action has its new tool, arguments, original arguments, bindings and fingerprint.
	Action models.Action
	// KeyDigest is what its idempotency key stands for from now on.
	KeyDigest []byte
}

// RewriteHeld locks an app's held actions, and stores what rewrite makes of each, unless that is nil. They come
// without their previews.
func RewriteHeld(ctx context.Context, tx *database.Tx, app uuid.UUID, rewrite func(models.Action) *Rewrite) error {
	var uids []uuid.UUID
	err := tx.Gorm(ctx).Raw("SELECT uid FROM remit.actions WHERE app_uid = ? AND status = 'pending' ORDER BY uid FOR UPDATE", app).Scan(&uids).Error
	if err != nil {
		return err
	}
	fingerprints := map[uuid.UUID][]byte{}
	for _, uid := range uids {
		old := models.Action{UID: uid}
		if err := tx.Gorm(ctx).Omit("preview").Take(&old).Error; err != nil {
			return err
		}
		r := rewrite(old)
		if r == nil {
			continue
		}
		fingerprints[uid], r.Action.Fingerprint = r.Action.Fingerprint, nil
		if err := tx.Gorm(ctx).Select("tool", "arguments", "original_arguments", "bindings", "fingerprint").Updates(&r.Action).Error; err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE remit.idempotency_keys SET fingerprint = $2 WHERE action_uid = $1", uid, r.KeyDigest); err != nil {
			return err
		}
	}
	// Only now, since one call may take the fingerprint that another had.
	for uid, fingerprint := range fingerprints {
		_, err := tx.Exec(ctx, `UPDATE remit.actions a SET fingerprint = $2 WHERE uid = $1
			AND NOT EXISTS (SELECT FROM remit.actions WHERE agent_uid = a.agent_uid AND fingerprint = $2 AND status = 'pending')`, uid, fingerprint)
		if err != nil {
			return err
		}
	}
	return nil
}
