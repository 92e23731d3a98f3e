// Package auth knows who is calling: people by password, provider, sign-in or token, and agents by key. It stores no
// secret, only hashes.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"runtime"
	"strings"
	"time"

	"gorm.io/gorm"

	"remit/internal/platform/database"
	"remit/models"
)

// Service manages people and credentials.
type Service struct {
	db *database.DB
	// hashing bounds how many passwords are hashed at once, since each takes memory and a core.
	hashing chan struct{}
}

// New returns a service on db.
func New(db *database.DB) *Service {
	return &Service{db: db, hashing: make(chan struct{}, max(1, runtime.NumCPU()/2))}
}

// newSecret returns 130 random bits after a prefix that tells a scanner, or a person, what they are for.
func newSecret(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

// digest needs no salt and no slowness, because the secrets are random.
func digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// orElse replaces GORM's "record not found" with an error fit to show.
func orElse(err, missing error) error {
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return missing
	}
	return err
}

// CookieKey returns the key that signs cookies. It is made once, and shared by every node.
func (s *Service) CookieKey(ctx context.Context) ([]byte, error) {
	var key string
	err := s.db.Pool.QueryRow(ctx, `
		INSERT INTO remit.settings VALUES ('cookie_key', $1)
		ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value`, rand.Text()+rand.Text()).Scan(&key)
	return []byte(key), err
}

// Sweep forgets sign-ins, links and counts of attempts that have run out.
func (s *Service) Sweep(ctx context.Context) error {
	now := time.Now()
	return errors.Join(
		s.db.Gorm(ctx).Delete(&models.SignIn{}, "expires_at < ?", now).Error,
		s.db.Gorm(ctx).Delete(&models.Link{}, "expires_at < ?", now).Error,
		s.db.Gorm(ctx).Exec("DELETE FROM remit.sign_in_attempts WHERE until < ?", now).Error,
	)
}
