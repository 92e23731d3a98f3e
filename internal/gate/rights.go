package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/gate/toolbox"
	"remit/internal/org/auth"
	"remit/internal/platform/fault"
	"remit/models"
)

// Rights are a caller's access and tools under one version of an app.
type Rights struct {
	*policy.Access
	Tools func() *toolbox.Set
	// accepted are those of Access.AsAccepted, which must not be nil.
	accepted func() *Rights
}

// toolOf returns the tool of one of the caller's logged calls, or nil if they no longer hold it.
func (r *Rights) toolOf(action *models.Action) *toolbox.Tool {
	if r.Agent == nil {
		return r.Tools().Find(action.Tool, action.Kind)
	}
	return r.Tools().Get(action.Tool)
}

// Rights returns what a caller may do as of now. It first looks for drift in the app's attached tables at home.
// A source is asked only by the calls that work in it.
func (g *Gate) Rights(ctx context.Context, caller Caller) (*Rights, error) {
	app, err := g.apps.Get(ctx, caller.App.String())
	if err == nil {
		app, err = g.apps.Notice(ctx, app, app.AttachedIn(""))
	}
	if err == nil && caller.Key != uuid.Nil {
		err = g.auth.CheckScopedKey(ctx, caller.Key)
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

// cachedRights is Rights from memory, so it may be out of date. What rests on it must check the app's version.
func (g *Gate) cachedRights(ctx context.Context, caller Caller) (*Rights, error) {
	app, err := g.apps.AtLeast(ctx, g.db.Pool, caller.App, 0)
	if err == nil && caller.Agent != uuid.Nil && (app.AgentByUID(caller.Agent) == nil || caller.Playbook != "") {
		return g.Rights(ctx, caller) // the agent or the playbook may be newer than what is remembered
	}
	rights, err := g.admit(ctx, caller, app, err)
	if errors.Is(err, errPersonLeft) {
		return g.Rights(ctx, caller) // or their role may be
	}
	return rights, err
}

// admit finishes the look-up of a caller's app by checking that the caller still has a place in it.
func (g *Gate) admit(ctx context.Context, caller Caller, app *catalog.App, err error) (*Rights, error) {
	gone := error(apps.ErrNoApp)
	if caller.key != nil || caller.Key != uuid.Nil {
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
	if caller.Key != uuid.Nil && caller.Person != nil && !g.mayUse(app, caller.Person, agent) {
		return nil, errPersonLeft
	}
	playbook, err := playbookOf(app, caller.Playbook)
	if err != nil {
		return nil, err
	}
	return g.derive(app, policy.Caller{Agent: agent, Person: caller.Person, Playbook: playbook, Key: caller.Key, Scope: caller.Scope}), nil
}

var errPersonLeft = fault.New(fault.Unauthorized, "The person for whom this key acts may no longer use its agent.")

// maxPassing bounds the rights that are remembered of scopes and scoped keys, which come and go by the thousand.
const maxPassing = 256

type callerID struct {
	app, agent, person, key uuid.UUID
	admin, disabled         bool
	playbook, scope         string
}

// derive returns a caller's rights under a version of an app, working it out once.
func (g *Gate) derive(app *catalog.App, caller policy.Caller) *Rights {
	id, known := callerID{app: app.UID, key: caller.Key}, g.rights
	if caller.Key == uuid.Nil && caller.Scope != nil {
		id.scope = fmt.Sprintf("%q", caller.Scope)
	}
	passing := caller.Key != uuid.Nil || caller.Scope != nil
	if passing {
		known = g.passing
	}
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
	rights := known[id]
	g.mu.RUnlock()
	if rights != nil && rights.App.Version == app.Version {
		return rights
	}
	rights = g.rightsOf(policy.For(app, caller))
	g.mu.Lock()
	defer g.mu.Unlock()
	if passing && len(known) >= maxPassing {
		for other := range known {
			delete(known, other) // any will do
			break
		}
	}
	known[id] = rights
	return rights
}

func (g *Gate) rightsOf(access *policy.Access) *Rights {
	return &Rights{
		Access: access, Tools: sync.OnceValue(func() *toolbox.Set { return g.toolbox.For(access) }),
		accepted: sync.OnceValue(func() *Rights { return g.rightsOf(access.AsAccepted()) }),
	}
}
