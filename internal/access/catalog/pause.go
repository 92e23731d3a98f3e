package catalog

import "time"

// Pause is what stops all of an app's agents at once. It is not part of the app file, so applying one never lifts it.
type Pause struct {
	// App is the app's own pause, and All its copy of the organization's. Each is lifted by itself.
	App bool `json:"app,omitempty"`
	All bool `json:"all,omitempty"`
	// Lifted is when one of its agents was last resumed, by any means.
	Lifted time.Time `json:"lifted,omitzero"`
}

// Paused reports whether an agent is stopped: singly, with its app, or with every agent. A person, whose agent is nil, never is.
func (a *App) Paused(agent *Agent) bool {
	return agent != nil && (agent.Paused || a.Pause.App || a.Pause.All)
}
