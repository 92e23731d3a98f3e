package page

import (
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/views/ui"
)

// Remove calls remove once the person has seen all that depends on the thing, which is at once if nothing does.
func (p *Pages) Remove(c echo.Context, r ui.Removal, remove func() error) error {
	r.Action, r.Destroys, r.Name, r.Value = c.Request().URL.EscapedPath(), true, ui.DigestField, Digest(fmt.Sprint(r.Dependents))
	switch {
	case len(r.Dependents) == 0, r.Button != "" && Text(c, r.Name) == r.Value:
		return remove()
	case r.Button == "":
		c.Set(rejectionKey, &rejected{status: http.StatusConflict})
	}
	return p.Show(c, ui.Removing(r))
}
