package endpoints

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/org/secrets"
	"remit/internal/platform/fault"
)

const otherKey = "another key, long enough"

func TestWrongKeyIsRefusedAndNeverReplaced(t *testing.T) {
	t.Parallel()
	s, empty := open(t), t.TempDir()
	s.Must(s.Secrets.Set(t.Context(), audit.Actor{}, "ledger_key", secret))
	for _, keys := range []secrets.KeySource{{Dir: empty}, {Dir: s.Keys.Dir, Given: otherKey}} {
		store := secrets.NewStore(s.DB, keys)
		for _, err := range []error{
			store.CheckKey(t.Context(), true), store.CheckKey(t.Context(), false),
			store.Set(t.Context(), audit.Actor{}, "second", "x"), store.Rotate(t.Context(), audit.Actor{}, otherKey),
		} {
			if !fault.Is(err, fault.NotConfigured) {
				t.Errorf("with %+v: %v, want a refusal of the key", keys, err)
			}
		}
	}
	if made, _ := os.ReadDir(empty); len(made) > 0 {
		t.Errorf("a new key was made: %v", made)
	}

	fresh := secrets.NewStore(s.DB, secrets.KeySource{Given: otherKey})
	s.Must(fresh.Reset(t.Context(), audit.Actor{}))
	s.Must(fresh.CheckKey(t.Context(), true))
	s.WantValue("0", "SELECT count(*) FROM remit.secrets")
}

func TestRotation(t *testing.T) {
	t.Parallel()
	s, service := open(t), newLedger(t, accept)
	s.forward("POST", service.URL)
	agent, file := s.agent("trusted"), filepath.Join(s.Keys.Dir, "secret.key")
	old, err := os.ReadFile(file)
	s.Must(err)

	// A command beside the running server rotates, and the server follows.
	s.Must(secrets.NewStore(s.DB, s.Keys).Rotate(t.Context(), audit.Actor{}, ""))
	agent.Call("post", "{}").Want(200)
	if err := secrets.NewStore(s.DB, secrets.KeySource{Given: strings.TrimSpace(string(old))}).CheckKey(t.Context(), true); err == nil {
		t.Error("the old key still passes")
	}

	// A rotation that was cut off before its file was renamed loses nothing, nor does the next.
	s.Must(os.Rename(file, file+".next"))
	s.Must(os.WriteFile(file, old, 0o600))
	agent.Call("post", "{}").Want(200)
	s.Must(s.Secrets.Rotate(t.Context(), audit.Actor{}, ""))
	agent.Call("post", "{}").Want(200)

	s.Must(s.Secrets.Rotate(t.Context(), audit.Actor{}, otherKey))
	agent.Call("post", "{}").Want(503, "not_configured").Lacks(s.Keys.Dir)
	s.Keys.Given = otherKey
	s.Stop()
	restarted := shop{s.Node()}
	agent.On(restarted.Site).Call("post", "{}").Want(200)
	service.got(t, emptyPost, emptyPost, emptyPost, emptyPost)
	restarted.nowhereStored("MARKER")
	restarted.nowhereStored(otherKey)
}
