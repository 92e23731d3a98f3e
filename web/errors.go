package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/consent"
	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/logs"
	"remit/views/ui"
)

// fail answers for every error, and returns its code.
func (s *Server) fail(c echo.Context, err error) fault.Code {
	if errors.Is(err, errSignIn) {
		toLogin(c)
		return fault.Unauthorized
	}
	shown, status := explain(err)
	shown = logs.Failure(c.Request().Context(), s.Logger, "request failed", shown, slog.String("route", routeOf(c).name))
	if !c.Response().Committed {
		s.refuse(c, shown, status)
	}
	return shown.Code
}

func (s *Server) refuse(c echo.Context, shown *fault.Error, status int) {
	handlers.RetryAfter(c, shown)
	c.Response().Header().Del(echo.HeaderContentDisposition)
	if wantsPage(c) {
		frame := page.Frame(c)
		frame.Unsaved = page.Unsaved(c)
		if frame.Person != nil {
			frame.Counts, _ = s.pages.Counts(c) // this page must show even with the database away
		}
		_ = page.Render(c, status, frame, ui.Failure(title(status), shown.Message)) // a visitor who has gone cannot be told
		return
	}
	if status == http.StatusUnauthorized && routeOf(c).guard == AgentOrConnection {
		c.Response().Header().Set("WWW-Authenticate", consent.Challenge(s.PublicURL, c.Request()))
	} else if status == http.StatusUnauthorized {
		c.Response().Header().Set("WWW-Authenticate", `Bearer realm="remit"`)
	}
	_ = c.JSONBlob(status, actionlog.Refusal(shown).JSON()) // a caller who has gone cannot be told
}

func explain(err error) (*fault.Error, int) {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		size, unit := tooLarge.Limit>>20, "MiB"
		if size == 0 {
			size, unit = tooLarge.Limit>>10, "KiB"
		}
		err = fault.New(fault.TooLarge, "The request passes the limit of %d %s.", size, unit)
	}
	switch {
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return fault.New(fault.Invalid, "This address does not take that method."), http.StatusMethodNotAllowed
	case errors.Is(err, echo.ErrNotFound):
		err = fault.New(fault.NotFound, "There is nothing at this address.")
	}
	shown := database.Explain(err)
	return shown, handlers.Status(shown)
}

func withStack(_ echo.Context, err error, stack []byte) error {
	return fmt.Errorf("panic: %w\n%s", err, stack)
}

// wantsPage goes by the route's guard and, where no route matched, by what the client accepts.
func wantsPage(c echo.Context) bool {
	if guard := routeOf(c).guard; guard != "" {
		return guard.ForPages()
	}
	return strings.Contains(c.Request().Header.Get(echo.HeaderAccept), echo.MIMETextHTML)
}

func title(status int) string {
	switch status {
	case http.StatusForbidden:
		return "Not allowed"
	case http.StatusNotFound:
		return "Not found"
	case http.StatusMethodNotAllowed:
		return "This address only takes a form"
	}
	return "That did not work"
}

// toLogin leads to the sign-in page, and from there back to the page that was asked for, or the form that was sent.
func toLogin(c echo.Context) {
	request, address := c.Request(), "/login"
	if page.Partial(c) {
		c.Response().Header().Set("HX-Refresh", "true")
		c.Response().WriteHeader(http.StatusUnauthorized)
		return
	}
	status, from := http.StatusSeeOther, page.From(c)
	switch {
	case request.Method == http.MethodGet && request.URL.Path != "/":
		address += "?" + url.Values{"next": {request.URL.RequestURI()}}.Encode()
	case request.Method != http.MethodPost || from == "":
	case strings.HasPrefix(request.Header.Get(echo.HeaderContentType), echo.MIMEApplicationForm):
		// With this status the browser sends the form along.
		status, address = http.StatusTemporaryRedirect, page.SignInAgainPath+"?"+url.Values{"to": {request.URL.RequestURI()}}.Encode()
	default:
		address += "?" + url.Values{"next": {from}}.Encode() // an upload's file must be chosen again
	}
	http.Redirect(c.Response(), request, address, status)
}
