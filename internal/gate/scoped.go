package gate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/org/auth"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

const (
	usualKeyLife   = time.Hour
	longestKeyLife = 24 * time.Hour
	maxScopeValue  = 500
)

// Terms say how a key or a conversation is narrower than its maker. Each may be left out.
type Terms struct {
	// Scope is a JSON object.
	Scope exactjson.Value
	// OnBehalfOf names a member.
	OnBehalfOf *string
	// ExpiresIn is a span such as 30m.
	ExpiresIn *string
	// Untrusted means that the maker will put outsiders' text before its model.
	Untrusted bool
}

// Values reads the scope. A value that is missing must not pass for a wider scope, so null is refused.
func (t Terms) Values() (scope models.Scope, err error) {
	var problems fault.Problems
	for _, member := range t.Scope.Items {
		path := "scope." + fault.Shorten(member.Key, 80)
		if !member.Given() || member.Kind == exactjson.Array || member.Kind == exactjson.Object {
			problems.Add(path, "must be one text, number, true or false")
		} else if fault.CheckText(path, member.Text, maxScopeValue) != nil {
			problems.Add(path, "must have 1 to %d characters", maxScopeValue)
		}
		if scope == nil {
			scope = models.Scope{}
		}
		scope[member.Key] = member.Text
	}
	return scope, problems.Err()
}

func (t Terms) life() (time.Duration, error) {
	if t.ExpiresIn == nil {
		return usualKeyLife, nil
	}
	life, err := catalog.ParseSpan(*t.ExpiresIn)
	if err != nil || life > longestKeyLife {
		return 0, fault.Field("expires_in", "must be a length of time such as 30m or 2h, and at most 24h")
	}
	return life, nil
}

// MakeKey trades an agent's own key for a narrower one, which has its marks.
func (g *Gate) MakeKey(ctx context.Context, maker Caller, terms Terms) (secret string, expires time.Time, err error) {
	if maker.key == nil {
		return "", expires, fault.New(fault.Forbidden, "A scoped key cannot make keys.")
	}
	err = g.underPolicy(ctx, maker, func(rights *Rights) error {
		key, err := g.newKey(ctx, maker, rights, terms)
		if err != nil {
			return err
		}
		var batch pgx.Batch
		secret, expires = auth.QueueScopedKey(&batch, key), key.ExpiresAt
		if err := g.queueInheritance(ctx, &batch, maker, actionlog.Context{UID: key.UID}, terms.Untrusted); err != nil {
			return err
		}
		arguments := exactjson.Value{}.With("expires_at", exactjson.Text(expires.Format(time.RFC3339)))
		if key.Scope != nil {
			arguments = arguments.With("scope", terms.Scope)
		}
		if terms.Untrusted {
			arguments = arguments.With("untrusted", exactjson.Boolean(true))
		}
		entry := keyEntry(rights, "key.make", "make a scoped key", arguments.String())
		if entry.KeyUID = &key.UID; key.Person != nil {
			entry.PersonUID, entry.Person = key.PersonUID, key.Person.Email
		}
		return g.commitKey(ctx, rights, entry, &batch)
	})
	return secret, expires, g.explain(ctx, err, "")
}

// newKey checks the terms of a key.
func (g *Gate) newKey(ctx context.Context, maker Caller, rights *Rights, terms Terms) (*models.ScopedKey, error) {
	if rights.App.Paused(rights.Agent) {
		return nil, ErrPaused
	}
	key := &models.ScopedKey{UID: models.NewUID(), ParentUID: maker.key.stored.UID}
	life, err := terms.life()
	if err != nil {
		return nil, err
	}
	if key.ExpiresAt = database.Now().Add(life); maker.key.stored.ExpiresAt != nil && maker.key.stored.ExpiresAt.Before(key.ExpiresAt) {
		key.ExpiresAt = maker.key.stored.ExpiresAt.UTC()
	}
	if terms.OnBehalfOf != nil {
		key.Person, err = g.auth.Person(ctx, *terms.OnBehalfOf)
		// One answer for all, so that a key cannot find out who has an account.
		if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Invalid) || err == nil && !g.mayUse(rights.App, key.Person, rights.Agent) {
			return nil, fault.Field("on_behalf_of", "must be the email of a member of this app who holds %s", policy.ChatWith(rights.Agent.Name))
		} else if err != nil {
			return nil, err
		}
		key.PersonUID = &key.Person.UID
	}
	if key.Scope, err = terms.Values(); err != nil {
		return nil, err
	}
	return key, g.derive(rights.App, policy.Caller{Agent: rights.Agent, Person: key.Person}).CheckScope(key.Scope)
}

func (g *Gate) mayUse(app *catalog.App, person *models.Person, agent *catalog.Agent) bool {
	viewer := g.Viewer(app, person)
	return viewer.Member() && viewer.Allows(policy.ChatWith(agent.Name))
}

// EndKey ends the scoped key that calls. Its held calls go on waiting.
func (g *Gate) EndKey(ctx context.Context, caller Caller) error {
	if caller.Key == uuid.Nil {
		return fault.New(fault.Forbidden, "Only a scoped key can end itself. An admin revokes any other.")
	}
	return g.explain(ctx, g.underPolicy(ctx, caller, func(rights *Rights) error {
		var batch pgx.Batch
		auth.QueueScopedKeyEnd(&batch, caller.Key)
		return g.commitKey(ctx, rights, keyEntry(rights, "key.end", "end a scoped key", "{}"), &batch)
	}), "")
}

// keyEntry is the log's record of what was done with a key. No real tool's name can hold a dot.
func keyEntry(rights *Rights, name, summary, arguments string) *models.Action {
	entry := NewAction(Request{Via: models.ViaREST, Tool: name}, rights)
	entry.Kind, entry.Status, entry.Risk = models.KindKey, models.Executed, models.Low
	entry.Summary, entry.Arguments, entry.Reason = summary, arguments, "A scoped key can do no more than its agent."
	return entry
}

// commitKey runs a batch and logs its entry, if the app is still as the rights have it.
func (g *Gate) commitKey(ctx context.Context, rights *Rights, entry *models.Action, batch *pgx.Batch) error {
	return g.db.Pipeline(ctx, func(tx *database.Tx) error {
		var pin pgx.Batch
		apps.Pin(&pin, tx, rights.App, actionlog.ErrOutdated)
		if err := tx.Send(ctx, &pin); err != nil {
			return err
		}
		if err := tx.Queue(ctx, batch); err != nil {
			return err
		}
		return actionlog.Insert(ctx, tx, entry)
	})
}

// underPolicy runs work under the remembered rights. If those were outdated, or it refuses, it runs it under those of now.
func (g *Gate) underPolicy(ctx context.Context, caller Caller, work func(*Rights) error) error {
	rights, err := g.cachedRights(ctx, caller)
	for attempt := 1; err == nil && attempt <= maxAttempts; attempt++ {
		err = work(rights)
		refused := attempt == 1 && (fault.Is(err, fault.Invalid) || errors.Is(err, ErrPaused))
		if !refused && !errors.Is(err, actionlog.ErrOutdated) {
			return err
		}
		rights, err = g.Rights(ctx, caller)
	}
	return cmp.Or(err, error(errKeepsChanging))
}

// identifyScoped is Identify for a scoped key.
func (g *Gate) identifyScoped(ctx context.Context, secret string) (Caller, error) {
	key, err := g.auth.ScopedKey(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	return Caller{App: key.AppUID, Agent: key.AgentUID, Person: key.Person, Key: key.UID, Scope: key.Scope, Context: actionlog.Context{UID: key.UID}}, nil
}

// Narrow returns the scope of a conversation that a caller begins under some terms. A scoped key's is its own.
func (r *Rights) Narrow(terms Terms) (models.Scope, error) {
	scope, err := terms.Values()
	switch {
	case err != nil:
		return nil, err
	case r.Key == uuid.Nil && terms.OnBehalfOf != nil:
		return nil, fault.Field("on_behalf_of", "is for a scoped key; make one, and send the message with that")
	case r.Key == uuid.Nil:
		return scope, r.CheckScope(scope)
	case terms.Scope.Given() && !maps.Equal(scope, r.Scope):
		return nil, fault.New(fault.Forbidden, "a scoped key's conversation has the key's scope").At("scope")
	case terms.OnBehalfOf != nil && (r.Person == nil || !strings.EqualFold(*terms.OnBehalfOf, r.Person.Email)):
		return nil, fault.New(fault.Forbidden, "a scoped key's conversation is for the key's person").At("on_behalf_of")
	}
	return r.Scope, nil
}
