package playbook

import (
	"encoding/json"
	"sync"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
)

// maxToolboxes bounds what Toolboxes remembers.
const maxToolboxes = 16

// Toolboxes remembers the tools of an agent under some guardrails, which in an app of many tables take long to derive.
// It is only for apps that nobody changes in place. A nil one remembers nothing.
type Toolboxes struct {
	mu    sync.Mutex
	app   *catalog.App
	known map[string]*toolbox.Set
}

func (t *Toolboxes) of(all toolbox.Toolbox, access *policy.Access) *toolbox.Set {
	if t == nil {
		return all.For(access)
	}
	guardrails, _ := json.Marshal(access.Playbook.Guardrails) // plain data cannot fail
	key := access.Agent.Name + string(guardrails)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.app != access.App || len(t.known) == maxToolboxes {
		t.app, t.known = access.App, map[string]*toolbox.Set{}
	}
	if t.known[key] == nil {
		t.known[key] = all.For(access)
	}
	return t.known[key]
}
