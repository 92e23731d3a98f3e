package auth

import (
	"context"
	"strings"
	"time"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	// SignInLifetime is how long a browser stays signed in.
	SignInLifetime = 14 * 24 * time.Hour

	attemptWindow = 15 * time.Minute
	// An address gets few guesses at one account. The wider limits stop it from trying many accounts, and many
	// addresses from trying one, while a stranger's guesses alone do not lock the owner out.
	attemptsPerPair    = 10
	attemptsPerAddress = 100
	attemptsPerAccount = 100
)

var (
	errBadPassword = fault.New(fault.Unauthorized, "The email or the password is wrong.")
	errSignedOut   = fault.New(fault.Unauthorized, "Sign in first.")
)

// CheckPassword returns the person if the password is theirs. address is where the attempt came from.
func (s *Service) CheckPassword(ctx context.Context, email, password, address string) (*models.Person, error) {
	email = fault.Shorten(strings.ToLower(strings.TrimSpace(email)), 300)
	subjects := []string{address + " " + email, "from " + address, "as " + email}
	// An attempt is counted before it is tried, so that a burst cannot outrun the count.
	for i, limit := range []int{attemptsPerPair, attemptsPerAddress, attemptsPerAccount} {
		if err := s.countAttempt(ctx, subjects[i], limit); err != nil {
			return nil, err
		}
	}
	var person models.Person
	if err := s.db.Gorm(ctx).Limit(1).Find(&person, "email = ? AND NOT disabled", email).Error; err != nil {
		return nil, err
	}
	if right, err := s.verifyPassword(ctx, person.PasswordHash, password); err != nil {
		return nil, err
	} else if !right {
		return nil, errBadPassword
	}
	_, err := s.db.Pool.Exec(ctx, `
		UPDATE remit.sign_in_attempts SET attempts = CASE WHEN subject = $1 THEN 0 ELSE attempts - 1 END WHERE subject = ANY($2)`,
		subjects[0], subjects)
	return &person, err
}

func (s *Service) countAttempt(ctx context.Context, subject string, limit int) error {
	var attempts int
	var until time.Time
	now := time.Now()
	err := s.db.Pool.QueryRow(ctx, `
		INSERT INTO remit.sign_in_attempts AS a VALUES ($1, 1, $3) ON CONFLICT (subject) DO UPDATE SET
			attempts = CASE WHEN a.until < $2 THEN 1 ELSE a.attempts + 1 END,
			until = CASE WHEN a.until < $2 THEN $3 ELSE a.until END
		RETURNING attempts, until`, subject, now, now.Add(attemptWindow)).Scan(&attempts, &until)
	if err != nil || attempts <= limit {
		return err
	}
	wait := until.Sub(now)
	refusal := fault.New(fault.RateLimited, "Too many attempts. Try again in %d minutes.", max(2, int(wait.Minutes())+1))
	refusal.RetryAfter = int(wait.Seconds()) + 1
	return refusal
}

// forgetAttempts clears the counts of guesses at one account.
func forgetAttempts(ctx context.Context, tx *database.Tx, email string) error {
	_, err := tx.Exec(ctx, "DELETE FROM remit.sign_in_attempts WHERE right(subject, length($1)) = $1", " "+email)
	return err
}

// SignIn starts a sign-in and returns the secret for its cookie.
func (s *Service) SignIn(ctx context.Context, person *models.Person) (string, error) {
	secret := newSecret("")
	return secret, s.db.Gorm(ctx).Create(&models.SignIn{Hash: digest(secret), PersonUID: person.UID, ExpiresAt: time.Now().Add(SignInLifetime)}).Error
}

// SignedIn returns the person behind a sign-in.
func (s *Service) SignedIn(ctx context.Context, secret string) (*models.Person, error) {
	var person models.Person
	err := s.db.Gorm(ctx).Take(&person,
		"NOT disabled AND uid = (SELECT person_uid FROM remit.sign_ins WHERE hash = ? AND expires_at > ?)", digest(secret), time.Now()).Error
	if err != nil {
		return nil, orElse(err, errSignedOut)
	}
	return &person, nil
}

// SignOut ends a sign-in, so that a copy of its cookie is worth nothing.
func (s *Service) SignOut(ctx context.Context, secret string) error {
	return s.db.Gorm(ctx).Delete(&models.SignIn{}, "hash = ?", digest(secret)).Error
}
