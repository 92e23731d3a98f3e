package models

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"
)

func TestAtLeastIsTheHigherRiskInEitherOrder(t *testing.T) {
	ascending := []Risk{"", Low, Moderate, High}
	for i, a := range ascending {
		for j, b := range ascending {
			if got, want := a.AtLeast(b), ascending[max(i, j)]; got != want {
				t.Errorf("%q at least %q is %q, want %q", a, b, got, want)
			}
		}
	}
}

func TestOnlyPendingAndRunningAreWaitedFor(t *testing.T) {
	for _, status := range Statuses() {
		if want := status != "pending" && status != "running"; status.Settled() != want {
			t.Errorf("%s is settled: %t", status, status.Settled())
		}
	}
}

// The gate goes by traits alone, so a kind whose traits contradict each other would slip past one of its rules.
func TestNoKindHasTraitsThatContradict(t *testing.T) {
	for kind, is := range traits {
		for contradiction, found := range map[string]bool{
			"only reads, and does something else too":      is.ReadOnly && is != Traits{ReadOnly: true},
			"is outbound, but has no job to send it":       is.Outbound && !is.Outside,
			"leaves Remit, yet can be undone as rows can":  is.Outside && (is.WritesRows || is.Revocable),
			"chooses its tables, but is bound by no scope": is.WritesRows && is.AnyScope,
			"is a letter, whose result hides nothing":      is.Letter && is.WritesRows,
		} {
			if found {
				t.Errorf("%s %s", kind, contradiction)
			}
		}
	}
	if Kind("from a later release").Is() != (Traits{}) {
		t.Error("an unknown kind has traits")
	}
}

func TestUIDsSortByWhenTheyWereMade(t *testing.T) {
	last := UIDAt(time.Now())
	for range 10_000 {
		next := NewUID()
		if bytes.Compare(last[:], next[:]) >= 0 {
			t.Fatalf("%s came after %s", next, last)
		}
		last = next
	}
	if later := UIDAt(time.Now().Add(time.Second)); bytes.Compare(last[:], later[:]) >= 0 {
		t.Errorf("%s does not sort before %s", last, later)
	}
	if ancient := UIDAt(time.Time{}); ancient != [16]byte{} {
		t.Errorf("a time before 1970 is %s", ancient)
	}
}

func TestStates(t *testing.T) {
	past, future := new(time.Now().Add(-time.Second)), new(time.Now().Add(time.Hour))
	for i, c := range []struct {
		of   interface{ State() string }
		want string
	}{
		{Credential{}, "active"},
		{Credential{ExpiresAt: future}, "active"},
		{Credential{ExpiresAt: past}, "expired"},
		{Credential{ExpiresAt: future, RevokedAt: past}, "revoked"},
		{Credential{ExpiresAt: past, RevokedAt: past}, "revoked"},
		{&Person{Admin: true}, "invited"},
		{&Person{PasswordHash: "x"}, "active"},
		{&Person{Issuer: "x", Subject: "y"}, "active"},
		{&Person{PasswordHash: "x", Disabled: true}, "disabled"},
	} {
		if got := c.of.State(); got != c.want {
			t.Errorf("case %d is %s, want %s", i, got, c.want)
		}
	}
}

// A held call's argument counts as bound only while it reads as its stored binding does.
func TestAStoredBindingReadsAsItsArgumentWasLogged(t *testing.T) {
	for parts, want := range map[string]string{
		`[{"text": "Bearer "}, {"secret": "key"}]`:                                  "Bearer {{ secrets.key }}",
		`[{"formula": "record.n + step", "values": {"step": ["number", "1"]}}, {}]`: "{{ record.n + step }}",
	} {
		var binding Binding
		if err := json.Unmarshal([]byte(`{"path": ["a"], "parts": `+parts+`}`), &binding); err != nil || binding.String() != want {
			t.Errorf("%s reads as %q, %v", parts, binding, err)
		}
	}
}
