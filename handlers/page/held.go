package page

import (
	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/models"
)

// Called is Done for a person's own call. If a rule holds it, it leads to the call's card instead, and says so.
func (p *Pages) Called(c echo.Context, envelope actionlog.Envelope, path, message string) error {
	if envelope.Status == models.Pending {
		path, message = actionlog.Path(uuid.MustParse(envelope.ActionUID)), "Not done yet. "+policy.HeldBy(envelope.Rules)+" It runs once it is approved."
	}
	return p.Done(c, path, message)
}
