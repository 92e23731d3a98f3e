package page

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/platform/fault"
	"remit/views/ui"
)

// A form that is sent after its sign-in has ended is passed to SignInAgainPath, which seals it into the sign-in form.
// UnsentPath then shows it, and offers to send it where it was going. Nothing of it is stored.
const (
	SignInAgainPath = "/login/again"
	UnsentPath      = ui.UnsentPath
)

// Unsent is such a form: where it was going, the page that it was on, and what it held.
type Unsent struct {
	Action, Back string
	Values       url.Values
	// Person is the uid of the one whose form it was. It opens for nobody else, and only within an hour of Kept.
	Person string
	Kept   time.Time
}

var errNotKept = fault.New(fault.Forbidden, "The form was not sent. It is kept for an hour, and only for the person who filled it in.")

var errUnsent = fault.New(fault.Invalid, "The form that was kept for you cannot be read. Go back, and send it again.")

// sealer encrypts, since a form may hold a password or a secret, and those are never sent back.
func (p *Pages) sealer() cipher.AEAD {
	key := sha256.Sum256(slices.Concat(p.config.CookieKey, []byte(ui.UnsentField)))
	block, _ := aes.NewCipher(key[:])                // the key has a size that AES takes
	sealer, _ := cipher.NewGCMWithRandomNonce(block) // and this is AES
	return sealer
}

// Seal makes the value of ui.UnsentField.
func (p *Pages) Seal(u Unsent) string {
	plain := url.Values{"action": {u.Action}, "back": {u.Back}, "values": {u.Values.Encode()}, "person": {u.Person}, "kept": {u.Kept.Format(time.RFC3339)}}.Encode()
	return base64.RawURLEncoding.EncodeToString(p.sealer().Seal(nil, nil, []byte(plain), nil))
}

// Unsealed is the form that the request carries sealed, if it is still kept for whoever is signed in.
func (p *Pages) Unsealed(c echo.Context) (Unsent, error) {
	sealed, _ := base64.RawURLEncoding.DecodeString(Posted(c).Get(ui.UnsentField)) // what is cut short does not open
	plain, err := p.sealer().Open(nil, nil, sealed, nil)
	if err != nil {
		return Unsent{}, errUnsent
	}
	parts, _ := url.ParseQuery(string(plain)) // Seal wrote it
	kept, err := time.Parse(time.RFC3339, parts.Get("kept"))
	if person := handlers.Who(c).Person; err != nil || time.Since(kept) > time.Hour || person == nil || person.UID.String() != parts.Get("person") {
		return Unsent{}, errNotKept
	}
	values, err := url.ParseQuery(parts.Get("values"))
	return Unsent{parts.Get("action"), parts.Get("back"), values, parts.Get("person"), kept}, err
}

// Restore makes a request that carries a sealed form into that form's own, if this is where it was going.
func (p *Pages) Restore(c echo.Context) error {
	request := c.Request()
	if !Posted(c).Has(ui.UnsentField) || request.URL.Path == UnsentPath {
		return nil
	}
	unsent, err := p.Unsealed(c)
	if err != nil {
		return err
	} else if unsent.Action != request.URL.RequestURI() {
		return errUnsent
	}
	request.Header.Set("Referer", unsent.Back)
	request.PostForm, request.Form = unsent.Values, nil
	return request.ParseForm()
}

// PassOn sends a posted form on to another address, with the cookie as it now stands.
func (p *Pages) PassOn(c echo.Context, path string) error {
	if err := p.session(c).Save(c.Request(), c.Response()); err != nil {
		return err
	}
	return c.Redirect(http.StatusTemporaryRedirect, path)
}

// From is the page that a form was on, or "" if the browser does not say.
func From(c echo.Context) string {
	from, err := url.Parse(c.Request().Referer())
	if err != nil || from.Path == "" {
		return ""
	}
	return Local(from.RequestURI(), "")
}

// Typed is what a person would know their form by. Forms under /settings take passwords and secrets, so show nothing.
func (u Unsent) Typed() url.Values {
	if strings.HasPrefix(u.Action, "/settings/") {
		return nil
	}
	typed := maps.Clone(u.Values)
	maps.DeleteFunc(typed, func(name string, values []string) bool {
		return strings.Join(values, "") == "" || strings.HasPrefix(name, ui.WasPrefix) || strings.HasPrefix(name, ui.ColumnPrefix) ||
			slices.Contains([]string{ui.OnceField, ui.ShownField, "next", ui.DigestField, "revision"}, name)
	})
	return typed
}
