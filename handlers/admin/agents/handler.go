// Package agents is the pages on which admins manage roles and agents, with their keys, budgets and rewinds.
package agents

import (
	"net/url"

	"remit/handlers/admin/appedit"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/org/auth"
	"remit/internal/tools/endpoints"
	"remit/internal/work/rewind"
)

// Handler serves the pages.
type Handler struct {
	appedit.Editor
	Auth      *auth.Service
	Endpoints *endpoints.Service
	Gate      *gate.Gate
	Log       *actionlog.Log
	Rewinds   *rewind.Service
	Toolbox   toolbox.Toolbox
	PublicURL *url.URL
}
