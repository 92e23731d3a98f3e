// Package tooling is the pages on which admins add tools to an app: endpoints, and other MCP servers.
package tooling

import "remit/handlers/admin/appedit"

// Handler serves the pages.
type Handler struct{ appedit.Editor }
