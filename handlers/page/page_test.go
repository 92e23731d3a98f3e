package page

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	ht "remit/handlers/handlertest"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
	"remit/views/ui"
)

func testPages() *Pages { return New(Config{CookieKey: []byte("a key of thirty-two characters..")}) }

// cookieOf is the cookie that an answer sets, or nil.
func cookieOf(c echo.Context) *http.Cookie {
	cookie, _ := http.ParseSetCookie(ht.Answer(c).Header().Get("Set-Cookie"))
	return cookie
}

// frameSpy is a page that keeps the frame in which it was shown.
func frameSpy(into *ui.Frame) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, _ io.Writer) error {
		*into = *ui.FrameOf(ctx)
		return nil
	})
}

func TestOnlyLocalPathsAreFollowed(t *testing.T) {
	for path, follows := range map[string]bool{
		"/":                         true,
		"/apps/books?x=1#top":       true,
		"/login?next=//example.com": true,
		"/a//b":                     true,
		"":                          false,
		"apps":                      false,
		"//example.com":             false,
		"///example.com":            false,
		`/\example.com`:             false,
		`/./\example.com`:           false,
		"/\t/example.com":           false,
		"/\n/example.com":           false,
		"https://example.com/":      false,
		"javascript:alert(1)":       false,
		"/%zz":                      false,
	} {
		want := "/fallback"
		if follows {
			want = path
		}
		if got := Next(ht.Post(map[string][]string{"next": {path}}), "/fallback"); got != want {
			t.Errorf("%q leads to %q", path, got)
		}
	}
}

func TestThePageOfAFormStandsForTheOneThatItWasOn(t *testing.T) {
	for _, test := range []struct{ method, referer, want string }{
		{"POST", "http://remit.test/autopilot?app=books", "/autopilot?app=books"},
		{"POST", "", "/form"},
		{"POST", "http://remit.test", "/form"},
		{"POST", "http://remit.test//example.com/", "/form"},
		{"POST", "://", "/form"},
		{"GET", "http://remit.test/autopilot", "/form"},
	} {
		c := ht.Post(nil)
		c.Request().Method = test.method
		c.Request().Header.Set("Referer", test.referer)
		if got := Frame(c).URL.String(); got != test.want {
			t.Errorf("%s from %q is at %q, want %q", test.method, test.referer, got, test.want)
		}
	}
}

func TestZone(t *testing.T) {
	app, err := catalog.Decode(models.App{Definition: `{"slug":"books","timezone":"Asia/Tokyo"}`})
	if err != nil {
		t.Fatal(err)
	}
	viewer := policy.For(app, policy.Caller{Person: &models.Person{Admin: true}})
	for _, test := range []struct {
		cookie string
		viewer *policy.Access
		want   string
	}{
		{"Europe/Berlin", viewer, "Europe/Berlin"},
		{"Mars/Olympus", viewer, "Asia/Tokyo"},
		{"Local", viewer, "Asia/Tokyo"}, // the server's own zone is nobody's
		{"Mars/Olympus", nil, "UTC"},
	} {
		c := ht.Get("/")
		c.Request().AddCookie(&http.Cookie{Name: "remit_zone", Value: test.cookie})
		handlers.Identify(c, &handlers.Identity{Viewer: test.viewer})
		ht.Same(t, Zone(c).String(), test.want)
	}
}

func TestTheCookie(t *testing.T) {
	for _, secure := range []bool{false, true} {
		pages, c := New(Config{CookieKey: []byte("one key"), Secure: secure}), ht.Post(nil)
		pages.SetSignIn(c, "the secret", "ann")
		ht.Same(t, pages.Done(c, "/", ""), nil)
		cookie := cookieOf(c)
		if cookie.Secure != secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("the cookie is %s", cookie)
		}
		for reader, want := range map[*Pages]string{pages: "the secret", New(Config{CookieKey: []byte("another key")}): ""} {
			next := ht.Get("/")
			next.Request().AddCookie(cookie)
			ht.Same(t, reader.SignInSecret(next), want)
		}
	}
}

func TestAMessageIsShownOnceOnAWholePage(t *testing.T) {
	pages := testPages()
	var cookie *http.Cookie
	send := func(message string) {
		c := ht.Post(nil)
		if cookie != nil {
			c.Request().AddCookie(cookie)
		}
		ht.Same(t, pages.Done(c, "/next", message), nil)
		ht.Same(t, ht.Answer(c).Code, http.StatusSeeOther)
		ht.Same(t, ht.Answer(c).Header().Get("Location"), "/next")
		cookie = cookieOf(c)
	}
	show := func(partial string) []string {
		c := ht.Get("/next")
		c.Request().AddCookie(cookie)
		c.Request().Header.Set("HX-Request", partial)
		var frame ui.Frame
		ht.Same(t, pages.Show(c, frameSpy(&frame)), nil)
		if sent := cookieOf(c); sent != nil {
			cookie = sent
		}
		return frame.Flashes
	}
	send(strings.Repeat("𝄞", 5000)) // no message may outgrow the cookie
	send("Saved.")
	ht.Same(t, show("true"), nil)
	ht.Same(t, show(""), []string{"Saved."})
	ht.Same(t, show(""), nil)
}

func TestAPageIsSentWholeOrNotAtAll(t *testing.T) {
	c, broken := ht.Get("/"), errors.New("broken")
	err := Fragment(c, templ.Join(templ.Raw("<p>half"), templ.Raw("", broken)))
	if !errors.Is(err, broken) || c.Response().Committed {
		t.Errorf("it returned %v, and wrote %q", err, ht.Answer(c).Body)
	}
}

func TestViewerOfAnAction(t *testing.T) {
	mine := policy.For(&catalog.App{UID: [16]byte{1}}, policy.Caller{Person: &models.Person{}})
	other := &catalog.App{UID: [16]byte{2}}
	c := ht.Get("/")
	handlers.Identify(c, &handlers.Identity{Viewers: []*policy.Access{mine}})
	for action, want := range map[*models.Action]*policy.Access{{AppUID: &mine.App.UID}: mine, {AppUID: &other.UID}: nil, {}: nil} {
		if ViewerOf(c, action) != want {
			t.Errorf("the wrong viewer for an action of %v", action.AppUID)
		}
	}
}
