// Package people is the pages on which admins manage people, and the members of an app.
package people

import (
	"net/url"

	"remit/handlers/admin/appedit"
	"remit/internal/gate"
	"remit/internal/org/auth"
	"remit/internal/org/openid"
)

// Handler serves the pages.
type Handler struct {
	appedit.Editor
	Auth             *auth.Service
	Gate             *gate.Gate
	IdentityProvider *openid.Provider
	PublicURL        *url.URL
}
