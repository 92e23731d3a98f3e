package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"remit/internal/platform/fault"
)

const minKeyLength = 16

// KeySource says where the secret key comes from: it is given, or else kept in a file in Dir.
type KeySource struct {
	Given string
	Dir   string
}

// file holds the key in use, and nextFile one that is about to be. A crash between storing a new key's fingerprint
// and renaming its file therefore loses nothing.
func (k KeySource) file() string     { return filepath.Join(k.Dir, "secret.key") }
func (k KeySource) nextFile() string { return k.file() + ".next" }

// find returns the key with that fingerprint. The files are read each time, so a running server follows a rotation.
func (k KeySource) find(fingerprint string) (key, error) {
	if k.Given != "" {
		if given := derive(k.Given); given.fingerprint == fingerprint {
			return given, nil
		}
		return key{}, fault.New(fault.NotConfigured, "The secret key that was given is not the one that this database's secrets are encrypted with.")
	}
	for _, path := range []string{k.nextFile(), k.file()} {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return key{}, fmt.Errorf("read the secret key: %w", err)
		}
		if stored := derive(strings.TrimSpace(string(text))); stored.fingerprint == fingerprint {
			return stored, nil
		}
	}
	return key{}, &fault.Error{Code: fault.NotConfigured, Cause: fmt.Errorf("%s is missing, or holds another key", k.file()),
		Message: "The secret key of this database is not at hand. Give it with --secret-key, or restore secret.key in the data folder."}
}

// first returns the key for a database that has none yet. A file that is there may be another database's too, so it is kept.
func (k KeySource) first() (key, error) {
	if k.Given != "" {
		return checked(k.Given)
	}
	text, err := os.ReadFile(k.file())
	if err == nil {
		return checked(strings.TrimSpace(string(text)))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return key{}, fmt.Errorf("read the secret key: %w", err)
	}
	return generate(k.file())
}

func checked(text string) (key, error) {
	if len(text) < minKeyLength {
		return key{}, fault.New(fault.Invalid, "The secret key must have at least %d characters. Make one with: openssl rand -hex 32", minKeyLength)
	}
	return derive(text), nil
}

// generate makes a key, and has it on disk before anything is encrypted with it.
func generate(path string) (key, error) {
	text := rand.Text() + rand.Text()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return key{}, fmt.Errorf("store the secret key: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err == nil {
		_, err = file.WriteString(text + "\n")
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return key{}, fmt.Errorf("store the secret key: %w", err)
	}
	return derive(text), nil
}

// key encrypts with AES-256-GCM. A value is bound to its name, so it cannot be moved to another.
type key struct {
	aead        cipher.AEAD
	fingerprint string
}

func derive(text string) key {
	// None of these can fail at these sizes.
	material, _ := hkdf.Key(sha256.New, []byte(text), nil, "remit secrets", 48)
	block, _ := aes.NewCipher(material[:32])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return key{aead, hex.EncodeToString(material[32:])}
}

func (k key) seal(name, value string) []byte {
	return k.aead.Seal(nil, nil, []byte(value), []byte(name))
}

func (k key) open(name string, sealed []byte) (string, error) {
	value, err := k.aead.Open(nil, nil, sealed, []byte(name))
	if err != nil {
		return "", fmt.Errorf("decrypt the secret %s: %w", name, err)
	}
	return string(value), nil
}
