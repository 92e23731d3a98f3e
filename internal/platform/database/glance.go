package database

import (
	"context"
	"errors"
	"time"

	"remit/internal/platform/fault"
)

const (
	// A source that has not answered within glanceWithin is taken for silent until silentFor has passed.
	glanceWithin = 2 * time.Second
	silentFor    = 10 * time.Second
)

// Silence is in the chain of the error for a source that has not answered a glance.
type Silence struct{ Source string }

func (s Silence) Error() string { return "the source " + s.Source + " does not answer" }

// Unwrap keeps it from being logged for each piece of work that is put off.
func (Silence) Unwrap() error { return fault.ErrKnown }

// Silent names the source whose Silence an error is, or nothing.
func Silent(err error) string {
	silence, _ := errors.AsType[Silence](err)
	return silence.Source
}

type glancing struct{}

// Glancing is for work that has other things to do than wait for a source. Under it, one that is down or frozen is
// found so soon, and the error is its Silence.
func Glancing(ctx context.Context) context.Context { return context.WithValue(ctx, glancing{}, true) }

// Glance returns a source's Silence, or nil if it answers.
func Glance(ctx context.Context, db Querier, source string) error {
	if pool, remote := db.At(source).(sourcePool); remote {
		return pool.glance(ctx)
	}
	return nil
}

func (p sourcePool) glance(ctx context.Context) error {
	s, err := p.db.sources.get(ctx, p.home, p.name)
	if err != nil {
		return err
	}
	if until, known := p.db.silences.Load(p.name); known && time.Now().Before(until.(time.Time)) {
		return sourceDown(p.name, Silence{p.name})
	}
	brief, cancel := context.WithTimeout(ctx, glanceWithin)
	defer cancel()
	if err = s.pool.Ping(brief); err == nil || ctx.Err() != nil {
		return err
	} else if brief.Err() != nil { // a refusal comes at once, so it need not be remembered
		p.db.silences.Store(p.name, time.Now().Add(silentFor))
	}
	return sourceDown(p.name, errors.Join(Silence{p.name}, err))
}

// orSilence makes a Silence of a statement's passing failure, such as a wait for a table that is being migrated.
func orSilence(ctx context.Context, source string, err error) error {
	if err != nil && ctx.Value(glancing{}) != nil && ctx.Err() == nil && Explain(err).Code == fault.Unavailable {
		return sourceDown(source, errors.Join(Silence{source}, err))
	}
	return err
}

// lockBriefly keeps a glance from waiting long for rows.
var lockBriefly = settingSQL(true, map[string]string{"lock_timeout": glanceWithin.String()})

// Briefly ends the wait for a turn at a source as soon as a glance would, if ctx is Glancing.
func Briefly(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Value(glancing{}) == nil {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, glanceWithin)
}

// Stalled makes a Silence of a glance's wait in vain, in a source that does answer: for a turn, a lock or a slow statement.
func (db *DB) Stalled(ctx context.Context, source string, err error) error {
	waited := State(err) == lockNotAvailable || State(err) == queryCanceled || errors.Is(err, context.DeadlineExceeded)
	if !waited || source == "" || ctx.Value(glancing{}) == nil || ctx.Err() != nil || errors.Is(err, ErrCommit) {
		return err
	}
	db.silences.Store(source, time.Now().Add(silentFor))
	return sourceDown(source, errors.Join(Silence{source}, err))
}
