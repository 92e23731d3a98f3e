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
