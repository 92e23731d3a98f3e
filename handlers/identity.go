package handlers

import (
	"context"
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/internal/access/policy"
	"remit/internal/actions/audit"
	"remit/internal/gate"
	"remit/models"
)

const identityKey = "identity"

// Identity is who a route's guard found to be calling.
type Identity struct {
	// Caller is set on the routes of an app: an agent by its key, or a person.
	Caller gate.Caller
	// Recheck is set for an OAuth token, whose revocation the gate does not see. A long-lived stream calls it to find out.
	Recheck func(context.Context) (gate.Caller, error)
	// Person is set for a sign-in or a token.
	Person *models.Person
	// Viewer is the person's access to the route's app, and Viewers, on pages, to each app that they belong in.
	Viewer  *policy.Access
	Viewers []*policy.Access
}

// Identify records who is calling.
func Identify(c echo.Context, identity *Identity) { c.Set(identityKey, identity) }

// Who returns who is calling. On an open route, that is nobody.
func Who(c echo.Context) *Identity {
	if identity, ok := c.Get(identityKey).(*Identity); ok {
		return identity
	}
	return &Identity{}
}

// Actor is the person as the maker of a change.
func (i *Identity) Actor() audit.Actor { return audit.Actor{Person: i.Person} }

// ReadLabels copies the optional headers that label a call into its request.
func ReadLabels(request *gate.Request, header http.Header) {
	request.IdempotencyKey = header.Get("Idempotency-Key")
	request.Conversation = header.Get("Remit-Conversation")
	request.Reasoning = header.Get("Remit-Reasoning")
}
