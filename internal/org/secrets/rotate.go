package secrets

import (
	"context"
	"os"
	"strings"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// fingerprintSetting tells the database's key from any other, and says nothing about it.
const fingerprintSetting = "secret_key_fingerprint"

// CheckKey refuses a key that is not the database's. If the database has none yet, adopt says whether it gets one now
// rather than with its first secret.
func (s *Store) CheckKey(ctx context.Context, adopt bool) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		fingerprint, err := lockFingerprint(ctx, tx)
		if err == nil && (fingerprint != "" || adopt) {
			_, err = s.lockKey(ctx, tx)
		}
		return err
	})
}

// lockKey returns the database's key, which then cannot be rotated until tx ends.
func (s *Store) lockKey(ctx context.Context, tx *database.Tx) (key, error) {
	fingerprint, err := lockFingerprint(ctx, tx)
	if err != nil {
		return key{}, err
	}
	if fingerprint != "" {
		return s.keys.find(fingerprint)
	}
	first, err := s.keys.first()
	if err != nil {
		return key{}, err
	}
	return first, tx.Gorm(ctx).Create(&models.Setting{Name: fingerprintSetting, Value: first.fingerprint}).Error
}

func lockFingerprint(ctx context.Context, tx *database.Tx) (string, error) {
	if err := tx.Lock(ctx, "remit.secrets"); err != nil {
		return "", err
	}
	var setting models.Setting
	err := tx.Gorm(ctx).Limit(1).Find(&setting, "name = ?", fingerprintSetting).Error
	return setting.Value, err
}

// Rotate encrypts every secret under a new key, all or none. With no new key given, it generates one in the data folder.
func (s *Store) Rotate(ctx context.Context, actor audit.Actor, newKey string) error {
	if newKey == "" && s.keys.Given != "" {
		return fault.New(fault.Invalid, "The present key was given by --secret-key, so give the next by --new-key.")
	}
	err := s.db.Transact(ctx, func(tx *database.Tx) error {
		old, err := s.lockKey(ctx, tx)
		if err != nil {
			return err
		}
		next, err := s.nextKey(old, newKey)
		if err != nil {
			return err
		}
		if err := reseal(ctx, tx, old, next); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "secret.rotate", Summary: "rotate the secret key"})
	})
	if err != nil || newKey != "" {
		return err
	}
	return os.Rename(s.keys.nextFile(), s.keys.file())
}

func (s *Store) nextKey(old key, given string) (key, error) {
	if given != "" {
		return checked(given)
	}
	// An earlier rotation may have been cut off with the key in use still under the name that is needed now.
	if text, err := os.ReadFile(s.keys.nextFile()); err == nil && derive(strings.TrimSpace(string(text))).fingerprint == old.fingerprint {
		if err := os.Rename(s.keys.nextFile(), s.keys.file()); err != nil {
			return key{}, err
		}
	}
	return generate(s.keys.nextFile())
}

func reseal(ctx context.Context, tx *database.Tx, old, next key) error {
	var all []models.Secret
	if err := tx.Gorm(ctx).Find(&all).Error; err != nil {
		return err
	}
	for _, secret := range all {
		value, err := old.open(secret.Name, secret.Sealed)
		if err != nil {
			return err
		}
		if err := tx.Gorm(ctx).Model(&secret).UpdateColumn("sealed", next.seal(secret.Name, value)).Error; err != nil {
			return err
		}
	}
	return tx.Gorm(ctx).Save(&models.Setting{Name: fingerprintSetting, Value: next.fingerprint}).Error
}

// Reset is for a key that is lost: it deletes every secret, so that the database takes a new key.
func (s *Store) Reset(ctx context.Context, actor audit.Actor) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if _, err := lockFingerprint(ctx, tx); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "WITH gone AS (DELETE FROM remit.secrets) DELETE FROM remit.settings WHERE name = $1", fingerprintSetting); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, actor, audit.Entry{Act: "secret.reset", Summary: "delete every secret, and forget the secret key"})
	})
}
