// Package gate is the one way to run a tool. Whatever the surface, a call is checked against the policy as it stands,
// run under a savepoint, judged by what it did, kept or held, and logged before it answers.
package gate

import (
	"crypto/sha256"
	"log/slog"
	"sync"
	"time"

	"github.com/google/uuid"

	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate/toolbox"
	"remit/internal/org/auth"
	"remit/internal/platform/database"
	"remit/models"
)

// Gate runs calls, and decisions on held ones.
type Gate struct {
	db       *database.DB
	apps     *apps.Store
	auth     *auth.Service
	log      *actionlog.Log
	toolbox  toolbox.Toolbox
	logger   *slog.Logger
	traffic  *traffic
	together together
	// sourceTraffic has a *traffic for each sourceLane.
	sourceTraffic sync.Map
	voided        settlement
	// count is told of each call the status that it answered, or the code of its refusal.
	count func(via models.Via, outcome string)
	// patience is how long a call waits for work outside Remit before it answers running.
	patience time.Duration

	mu   sync.RWMutex
	keys map[[sha256.Size]byte]*key
	// rights has those of the callers that last, and passing some of those that have a scope or a scoped key.
	rights, passing map[callerID]*Rights
	stored          stored
}

// New returns a gate that offers the tools of box, and has store tell it when an app's rules change.
func New(db *database.DB, store *apps.Store, people *auth.Service, log *actionlog.Log, box toolbox.Toolbox, patience time.Duration, logger *slog.Logger, count func(via models.Via, outcome string)) *Gate {
	g := &Gate{
		db: db, apps: store, auth: people, log: log, toolbox: box, patience: patience, logger: logger, count: count,
		keys: map[[sha256.Size]byte]*key{}, rights: map[callerID]*Rights{}, passing: map[callerID]*Rights{},
		traffic: newTraffic(int(db.Pool.Config().MaxConns)),
	}
	g.together = together{db: db, log: log, traffic: g.traffic}
	store.RebindWith(g.rebind)
	return g
}

// Caller is who calls, in which app: an agent, a person, or an agent for a person.
type Caller struct {
	App uuid.UUID
	// Agent is uuid.Nil for a person's own call.
	Agent  uuid.UUID
	Person *models.Person
	// Playbook names the one that the agent runs, if any.
	Playbook string
	// Key is the scoped key that calls, if one does. Scope is that key's, or a conversation's.
	Key   uuid.UUID
	Scope models.Scope
	// Context keeps the marks of what an agent has read.
	Context actionlog.Context

	key *key
}
