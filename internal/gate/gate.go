// Package gate is the one way to run a tool. Whatever the surface, a call is checked against the policy as it stands,
// run under a savepoint, judged by what it did, kept or held, and logged before it answers.
package gate

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"remit/internal/actionlog"
	"remit/internal/apps"
	"remit/internal/auth"
	"remit/internal/catalog"
	"remit/internal/database"
	"remit/internal/policy"
	"remit/internal/toolbox"
	"remit/models"
)

// keyRecheck is how often a key in use is looked up again, which keeps its time of last use fresh. Revoking a key does
// not wait for it: that changes the app's version.
const keyRecheck = time.Minute

// Gate runs calls, and decisions on held ones.
type Gate struct {
	db      *database.DB
	apps    *apps.Store
	auth    *auth.Service
	log     *actionlog.Log
	toolbox toolbox.Toolbox
	logger  *slog.Logger
	traffic *traffic
	// count is told of each call the status that it answered, or the code of its refusal.
	count func(via models.Via, outcome string)
	// patience is how long a call waits for work outside Remit before it answers running.
	patience time.Duration

	mu       sync.RWMutex
	keys     map[[sha256.Size]byte]*key
	holdings map[callerID]*Holding
}

// New returns a gate that offers the tools of box.
func New(db *database.DB, store *apps.Store, people *auth.Service, log *actionlog.Log, box toolbox.Toolbox, patience time.Duration, logger *slog.Logger, count func(via models.Via, outcome string)) *Gate {
	return &Gate{
		db: db, apps: store, auth: people, log: log, toolbox: box, patience: patience, logger: logger, count: count,
		keys: map[[sha256.Size]byte]*key{}, holdings: map[callerID]*Holding{}, traffic: newTraffic(int(db.Pool.Config().MaxConns)),
	}
}

// Caller is who calls, in which app: an agent, a person, or an agent for a person.
type Caller struct {
	App uuid.UUID
	// Agent is uuid.Nil for a person's own call.
	Agent  uuid.UUID
	Person *models.Person
	// Playbook names the one that the agent runs, if any.
	Playbook string

	key *key
}

// key is an agent's key that has been seen to work.
type key struct {
	secret string
	stored *models.AgentKey
	// checked is when, and under which version of the app, the key was last looked up.
	checked atomic.Pointer[keyCheck]
}

type keyCheck struct {
	version int64
	at      time.Time
}

// Identify returns the caller that a key stands for, and the slug of its app. It answers from memory where it can:
// whether the key still holds is settled by Call and Holding.
func (g *Gate) Identify(ctx context.Context, secret string) (caller Caller, slug string, err error) {
	digest := sha256.Sum256([]byte(secret))
	g.mu.RLock()
	k := g.keys[digest]
	g.mu.RUnlock()
	if k == nil {
		stored, err := g.auth.AgentKey(ctx, secret)
		if err != nil {
			return Caller{}, "", err
		}
		k = &key{secret: secret, stored: stored}
		g.mu.Lock()
		g.keys[digest] = k
		g.mu.Unlock()
	}
	caller = Caller{App: k.stored.AppUID, Agent: k.stored.AgentUID, key: k}
	holding, err := g.recall(ctx, caller)
	if err != nil {
		return Caller{}, "", err
	}
	return caller, holding.App.Slug, nil
}

// Holding is a caller's access and tools under one version of an app.
type Holding struct {
	*policy.Access
	Tools func() *toolbox.Set
}

// Holding returns what a caller may do as of now.
func (g *Gate) Holding(ctx context.Context, caller Caller) (*Holding, error) {
	app, err := g.apps.Get(ctx, caller.App.String())
	if err == nil {
		app, err = g.apps.Notice(ctx, app, app.AttachedTables())
	}
	return g.admit(ctx, caller, app, err)
}

// Viewers returns a person's access to each app that they belong in.
func (g *Gate) Viewers(ctx context.Context, person *models.Person) ([]*policy.Access, error) {
	all, err := g.apps.List(ctx)
	var viewers []*policy.Access
	for _, app := range all {
		if viewer := g.Viewer(app, person); viewer.Member() {
			viewers = append(viewers, viewer)
		}
	}
	return viewers, err
}

// Viewer returns a person's access to a version of an app.
func (g *Gate) Viewer(app *catalog.App, person *models.Person) *policy.Access {
	return g.derive(app, policy.Caller{Person: person}).Access
}

// recall is Holding from memory, so it may be out of date. What rests on it must check the app's version.
func (g *Gate) recall(ctx context.Context, caller Caller) (*Holding, error) {
	app, err := g.apps.AtLeast(ctx, g.db.Pool, caller.App, 0)
	if err == nil && caller.Agent != uuid.Nil && (app.AgentByUID(caller.Agent) == nil || caller.Playbook != "") {
		return g.Holding(ctx, caller) // the agent or the playbook may be newer than what is remembered
	}
	return g.admit(ctx, caller, app, err)
}

// admit finishes the look-up of a caller's app by checking that the caller still has a place in it.
func (g *Gate) admit(ctx context.Context, caller Caller, app *catalog.App, err error) (*Holding, error) {
	gone := error(apps.ErrNoApp)
	if caller.key != nil {
		gone = auth.ErrBadKey
	}
	if errors.Is(err, apps.ErrNoApp) {
		return nil, gone
	} else if err != nil {
		return nil, err
	}
	agent := app.AgentByUID(caller.Agent)
	if caller.Agent != uuid.Nil && agent == nil {
		return nil, gone
	}
	if caller.key != nil {
		if err := g.checkKey(ctx, caller.key, app.Version); err != nil {
			return nil, err
		}
	}
	playbook, err := playbookOf(app, caller.Playbook)
	if err != nil {
		return nil, err
	}
	return g.derive(app, policy.Caller{Agent: agent, Person: caller.Person, Playbook: playbook}), nil
}

// checkKey must be given a version that was read before it was called: a revocation after that raises the version.
func (g *Gate) checkKey(ctx context.Context, k *key, version int64) error {
	now, last := time.Now(), k.checked.Load()
	expired := k.stored.ExpiresAt != nil && !now.Before(*k.stored.ExpiresAt)
	if last != nil && last.version >= version && now.Sub(last.at) < keyRecheck && !expired {
		return nil
	}
	if _, err := g.auth.AgentKey(ctx, k.secret); err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.keys, sha256.Sum256([]byte(k.secret)))
		return err
	}
	k.checked.Store(&keyCheck{version, now})
	return nil
}

type callerID struct {
	app, agent, person uuid.UUID
	admin, disabled    bool
	playbook           string
}

// derive returns a caller's holding under a version of an app, working it out once.
func (g *Gate) derive(app *catalog.App, caller policy.Caller) *Holding {
	id := callerID{app: app.UID}
	if caller.Agent != nil {
		id.agent = caller.Agent.UID
	}
	if caller.Playbook != nil {
		id.playbook = caller.Playbook.Name
	}
	if person := caller.Person; person != nil {
		id.person, id.admin, id.disabled = person.UID, person.Admin, person.Disabled
	}
	g.mu.RLock()
	holding := g.holdings[id]
	g.mu.RUnlock()
	if holding != nil && holding.App.Version == app.Version {
		return holding
	}
	access := policy.For(app, caller)
	holding = &Holding{Access: access, Tools: sync.OnceValue(func() *toolbox.Set { return g.toolbox.For(access) })}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holdings[id] = holding
	return holding
}
