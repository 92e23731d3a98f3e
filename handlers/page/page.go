// Package page holds what the handlers of pages share: the frame, the cookie, and how a form succeeds or fails.
package page

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/gorilla/sessions"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/org/auth"
	"remit/internal/org/receipts"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	"remit/internal/work/notices"
	"remit/views/ui"
)

const (
	cookieName = "remit"
	signInKey  = "sign_in"
	personKey  = "person"
)

// Config is what all pages need: for the counts in their frame, their lists of actions, their pickers and their forms.
type Config struct {
	DB      *database.DB
	Log     *actionlog.Log
	Notices *notices.Service
	Browse  *browse.Service
	// CookieKey signs the cookie, which is sent only over HTTPS if Secure is set.
	CookieKey []byte
	Secure    bool
}

// Pages sends pages. The handlers that embed it do not get its services.
type Pages struct {
	config  Config
	cookies *sessions.CookieStore
}

// New returns a Pages.
func New(config Config) *Pages {
	cookies := sessions.NewCookieStore(config.CookieKey)
	cookies.Options = &sessions.Options{Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: config.Secure}
	cookies.MaxAge(2 * int(auth.SignInLifetime.Seconds())) // it outlasts the sign-in, to say whose that was
	return &Pages{config: config, cookies: cookies}
}

func (p *Pages) session(c echo.Context) *sessions.Session {
	session, _ := p.cookies.Get(c.Request(), cookieName) // a cookie that cannot be read gives an empty session
	return session
}

// SignInSecret returns what the cookie holds of a sign-in. Only the database can say whether it is still valid.
func (p *Pages) SignInSecret(c echo.Context) string {
	secret, _ := p.session(c).Values[signInKey].(string)
	return secret
}

// LastPerson is the uid of the person whose sign-in the cookie holds, even if that has ended. It admits nobody.
func (p *Pages) LastPerson(c echo.Context) string {
	uid, _ := p.session(c).Values[personKey].(string)
	return uid
}

// SetSignIn changes the cookie. Done sends it.
func (p *Pages) SetSignIn(c echo.Context, secret, person string) {
	p.session(c).Values[personKey] = person
	p.session(c).Values[signInKey] = secret
}

// Done ends a form that succeeded: it leads to a page that says so, if there is anything to say.
func (p *Pages) Done(c echo.Context, path, message string) error {
	session, message := p.session(c), fault.Shorten(message, 300)
	c.Set(receiptKey, receipts.Receipt{Path: path, Message: message})
	if message != "" {
		// Only the latest is kept, so that the cookie cannot outgrow its limit.
		session.Flashes()
		session.AddFlash(message)
	}
	if err := session.Save(c.Request(), c.Response()); err != nil {
		return err
	}
	return c.Redirect(http.StatusSeeOther, path)
}

// Show sends a page in its frame.
func (p *Pages) Show(c echo.Context, page templ.Component) error {
	frame, status := Frame(c), http.StatusOK
	if rejected := rejection(c); rejected != nil {
		frame.Problems, status = rejected.problems, rejected.status
	}
	if frame.Person != nil {
		var err error
		if frame.Counts, err = p.Counts(c); err != nil {
			return err
		}
	}
	if session := p.session(c); !Partial(c) {
		for _, flash := range session.Flashes() {
			frame.Flashes = append(frame.Flashes, flash.(string))
		}
		if len(frame.Flashes) > 0 {
			if err := session.Save(c.Request(), c.Response()); err != nil {
				return err
			}
		}
	}
	return Render(c, status, frame, page)
}

// Fragment sends part of a page.
func Fragment(c echo.Context, part templ.Component) error {
	return Render(c, http.StatusOK, Frame(c), part)
}

// Render sends a component whole, or not at all.
func Render(c echo.Context, status int, frame *ui.Frame, component templ.Component) error {
	var out bytes.Buffer
	if err := component.Render(ui.WithFrame(c.Request().Context(), frame), &out); err != nil {
		return err
	}
	return c.HTMLBlob(status, out.Bytes())
}

// Frame is what a page knows of its request without a query.
func Frame(c echo.Context) *ui.Frame {
	who := handlers.Who(c)
	frame := &ui.Frame{URL: c.Request().URL, Zone: Zone(c), Person: who.Person, Viewers: who.Viewers, Viewer: who.Viewer}
	if cookie, err := c.Cookie("remit_app"); err == nil {
		frame.LastApp = cookie.Value
	}
	// A refused form is answered with the page that it was on, so links are built from that page's address.
	if from, err := url.Parse(From(c)); c.Request().Method == http.MethodPost && err == nil && from.Path != "" {
		frame.URL = &url.URL{Path: from.Path, RawQuery: from.RawQuery}
	}
	return frame
}

// Counts is what the top bar says of the person's held actions and notifications.
func (p *Pages) Counts(c echo.Context) (counts ui.Counts, err error) {
	ctx, who := c.Request().Context(), handlers.Who(c)
	if counts.Waiting, err = p.config.Log.Count(ctx, actionlog.Query{Viewers: who.Viewers, ToDecide: true}); err == nil {
		counts.Unread, err = p.config.Notices.Unread(ctx, who.Person, who.Viewers)
	}
	if err == nil {
		counts.AllPaused, err = apps.AllPaused(ctx, p.config.DB.Pool)
	}
	counts.Pauses = digestPauses(counts.AllPaused, who.Viewers)
	return counts, err
}

func digestPauses(all bool, viewers []*policy.Access) string {
	var pauses []byte
	for _, viewer := range viewers {
		if names := ui.PausedAgents(viewer); viewer.App.Pause.App || len(names) > 0 {
			pauses = fmt.Append(pauses, viewer.App.UID, viewer.App.Pause.App, names)
		}
	}
	if !all && pauses == nil {
		return ""
	}
	return fmt.Sprintf("p%x", crc32.ChecksumIEEE(fmt.Append(pauses, all)))
}

// Partial reports whether htmx asks, for part of a page.
func Partial(c echo.Context) bool { return c.Request().Header.Get("HX-Request") != "" }

// Zone is the viewer's time zone, which the pages' script leaves in a cookie. Without it, it is the app's.
func Zone(c echo.Context) *time.Location {
	if cookie, err := c.Cookie("remit_zone"); err == nil {
		if zone, err := catalog.ParseZone(cookie.Value); err == nil {
			return zone
		}
	}
	if viewer := handlers.Who(c).Viewer; viewer != nil {
		return viewer.App.Location()
	}
	return time.UTC
}

// Next is where a form asks to lead, if that is on this site.
func Next(c echo.Context, fallback string) string { return Local(c.FormValue("next"), fallback) }

// Local is path, if that is on this site.
func Local(path, fallback string) string {
	if local(path) {
		return path
	}
	return fallback
}

func local(path string) bool {
	_, err := url.Parse(path)
	return err == nil && strings.HasPrefix(path, "/") && !strings.HasPrefix(path, "//") && !strings.Contains(path, `\`)
}

// Here is the address of a page of the request's app.
func Here(c echo.Context, parts ...string) string {
	return ui.AppPath(handlers.Who(c).Viewer.App, parts...)
}

// Download makes the answer a download. The name must be one that Remit has validated or made.
func Download(c echo.Context, name string) {
	c.Response().Header().Set(echo.HeaderContentDisposition, `attachment; filename="`+name+`"`)
}
