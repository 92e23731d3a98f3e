// Package tooling is the pages on which admins add tools to an app: endpoints, and other MCP servers.
package tooling

import (
	"net/url"

	"remit/handlers/admin/appedit"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/secrets"
	"remit/internal/tools/endpoints"
	"remit/internal/tools/remote"
)

// Handler serves the pages.
type Handler struct {
	appedit.Editor
	Apps              *apps.Store
	Endpoints         *endpoints.Service
	Gate              *gate.Gate
	Remote            *remote.Service
	Secrets           *secrets.Store
	PublicURL         *url.URL
	AllowStdioServers bool
}
