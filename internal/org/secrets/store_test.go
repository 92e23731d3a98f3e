package secrets

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/expect"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const keyOne, keyTwo = "the first key, long enough", "the second key, long enough"

// stocked returns a store in which the secret "ledger" is hunter2.
func stocked(t *testing.T, keys KeySource) *Store {
	store := NewStore(pgtest.Open(t), keys)
	expect.NoError(t, store.Set(t.Context(), audit.Actor{}, "ledger", "hunter2"))
	return store
}

// ledger is that secret as some keys read it, or the error.
func ledger(t *testing.T, db *database.DB, keys KeySource) string {
	value, err := NewStore(db, keys).Get(t.Context(), db.Pool, "ledger")
	if err != nil {
		return err.Error()
	}
	return value
}

func TestWhatCanBeSet(t *testing.T) {
	t.Parallel()
	store, ctx := stocked(t, KeySource{Given: keyOne}), t.Context()
	expect.NoError(t, store.db.Transact(ctx, func(tx *database.Tx) error { return store.Put(ctx, tx, "model.key", "Remit's own") }))
	for _, c := range []struct{ name, value, refusal string }{
		{"Key_2", " a\nb\x00 ", ""},
		{"long", strings.Repeat("x", MaxSize), ""},
		{"ledger", strings.Repeat("x", MaxSize+1), "value"},
		{"ledger", "", "value"},
		{"ledger", "\xff", "value"},
		{"model.key", "x", "name"},
		{"2fa", "x", "name"},
		{"key\n", "x", "name"},
	} {
		expect.Error(t, store.Set(ctx, audit.Actor{}, c.name, c.value), c.refusal)
		value, _ := store.Get(ctx, store.db.Pool, c.name) // one that was refused may not exist
		expect.Same(t, value == c.value, c.refusal == "")
	}
	expect.Error(t, store.Remove(ctx, audit.Actor{}, "model.key"), "no secret")
	expect.NoError(t, store.Remove(ctx, audit.Actor{}, "Key_2"))
	missing, err := store.MissingOf(ctx, []string{"ledger", "Key_2", "absent", "absent"})
	expect.NoError(t, err)
	expect.Same(t, len(missing), 2)

	list, err := store.List(ctx)
	expect.NoError(t, err)
	var listed []string
	for _, secret := range list {
		listed = append(listed, secret.Name+string(secret.Sealed))
	}
	expect.SameList(t, listed, "ledger", "long")
}

func TestASealedValueOpensOnlyUnderItsOwnNameAndKey(t *testing.T) {
	sealed := derive(keyOne).seal("ledger", "hunter2")
	expect.Lacks(t, string(sealed), "hunter2", string(derive(keyOne).seal("ledger", "hunter2")))
	altered := append([]byte{}, sealed...)
	altered[len(altered)/2] ^= 1
	for i, c := range []struct {
		key, name string
		sealed    []byte
		want      string
	}{
		{keyOne, "ledger", sealed, "hunter2"}, {keyTwo, "ledger", sealed, ""}, {keyOne, "other", sealed, ""}, {keyOne, "ledger", altered, ""}, {keyOne, "ledger", nil, ""},
	} {
		value, err := derive(c.key).open(c.name, c.sealed)
		expect.Same(t, fmt.Sprint(i, value, err == nil), fmt.Sprint(i, c.want, c.want != ""))
	}
}

func TestAWrongKeyChangesNothingUntilTheSecretsAreReset(t *testing.T) {
	t.Parallel()
	right := KeySource{Given: keyOne}
	db, ctx, empty := stocked(t, right).db, t.Context(), t.TempDir()
	for keys, why := range map[KeySource]string{{Given: keyTwo}: "is not the one", {Dir: empty}: "not at hand"} {
		wrong := NewStore(db, keys)
		expect.Error(t, wrong.CheckKey(ctx, true), why)
		expect.Error(t, wrong.Set(ctx, audit.Actor{}, "ledger", "other"), why)
		expect.Error(t, wrong.Rotate(ctx, audit.Actor{}, keyTwo), why)
		expect.Contains(t, ledger(t, db, keys), why)
	}
	expect.Error(t, NewStore(db, right).Rotate(ctx, audit.Actor{}, "short"), "at least 16")
	expect.Error(t, NewStore(db, right).Rotate(ctx, audit.Actor{}, ""), "--new-key")
	expect.Same(t, ledger(t, db, right), "hunter2")
	made, err := os.ReadDir(empty)
	expect.NoError(t, err)
	expect.Same(t, len(made), 0)

	next := NewStore(db, KeySource{Given: keyTwo})
	expect.NoError(t, next.Reset(ctx, audit.Actor{}))
	expect.NoError(t, next.CheckKey(ctx, true))
	expect.Contains(t, ledger(t, db, next.keys), "not set")
}

func TestARotationThatWasCutOffLosesNothing(t *testing.T) {
	t.Parallel()
	keys := KeySource{Dir: t.TempDir()}
	store := stocked(t, keys)
	for name, cutOff := range map[string]func(){
		"before its commit": func() { expect.NoError(t, os.WriteFile(keys.nextFile(), []byte(keyTwo), 0o600)) },
		"after its commit": func() {
			expect.NoError(t, os.WriteFile(keys.nextFile(), []byte(keyOne), 0o600))
			expect.NoError(t, store.Rotate(t.Context(), audit.Actor{}, keyOne))
		},
	} {
		old, err := os.ReadFile(keys.file())
		expect.NoError(t, err)
		cutOff()
		expect.Same(t, name+ledger(t, store.db, keys), name+"hunter2")
		expect.NoError(t, store.Rotate(t.Context(), audit.Actor{}, ""))
		expect.Same(t, name+ledger(t, store.db, keys), name+"hunter2")
		expect.Contains(t, ledger(t, store.db, KeySource{Given: strings.TrimSpace(string(old))}), "is not the one")

		info, err := os.Stat(keys.file())
		expect.NoError(t, err)
		expect.Same(t, info.Mode().Perm(), 0o600)
	}
}

func TestWhatCountsAsAPlaceholder(t *testing.T) {
	for template, want := range map[Template]string{
		"Bearer {{secrets.a}}{{  secrets.B_2 }}": "[a B_2] true",
		"secrets.a }}":                           "[] true",
		"{{ secrets.model.key }}":                "[] false",
		"{{ secret.a }}":                         "[] false",
		"{{ secrets.a }} {{ secrets.b":           "[a] false",
	} {
		expect.Same(t, fmt.Sprint(template.Names(), template.Check() == nil), want)
	}
}
