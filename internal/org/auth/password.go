package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"remit/internal/platform/fault"
)

const (
	// MinPassword is the fewest characters that a password may have.
	MinPassword = 8
	maxPassword = 1024
)

// Argon2id at OWASP's recommended cost. A stored hash names its own, so these can rise.
const (
	argonMemory = 19 << 10
	argonPasses = 2
	argonFormat = "$argon2id$v=19$m=%d,t=%d,p=1$%s"
)

// hashPassword checks a new password and returns its hash.
func (s *Service) hashPassword(ctx context.Context, password string) (string, error) {
	if length := utf8.RuneCountInString(password); length < MinPassword || length > maxPassword {
		return "", fault.Field("password", "must have %d to %d characters", MinPassword, maxPassword)
	}
	salt := make([]byte, 16)
	rand.Read(salt)
	return s.argon(ctx, password, salt, argonMemory, argonPasses)
}

// verifyPassword takes as long when there is no hash, so that its time does not tell who has an account.
func (s *Service) verifyPassword(ctx context.Context, hash, password string) (bool, error) {
	memory, passes, rest := uint32(argonMemory), uint32(argonPasses), ""
	_, _ = fmt.Sscanf(hash, argonFormat, &memory, &passes, &rest) // what cannot be read will not match
	encodedSalt, _, _ := strings.Cut(rest, "$")
	salt, _ := base64.RawStdEncoding.DecodeString(encodedSalt)
	given, err := s.argon(ctx, password, salt, memory, passes)
	return err == nil && subtle.ConstantTimeCompare([]byte(given), []byte(hash)) == 1, err
}

func (s *Service) argon(ctx context.Context, password string, salt []byte, memory, passes uint32) (string, error) {
	select {
	case s.hashing <- struct{}{}:
		defer func() { <-s.hashing }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	runtime.GC() // so that the hash does not come on top of garbage
	key := argon2.IDKey([]byte(password), salt, passes, memory, 1, 32)
	// Left to itself, the collector would take the hash's memory for the heap's new size, and let the heap double from there.
	debug.FreeOSMemory()
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(argonFormat, memory, passes, encode(salt)+"$"+encode(key)), nil
}
