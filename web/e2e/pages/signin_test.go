package pages

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"remit/web"
	"remit/web/webtest"
)

func TestSignInLeadsBackToThePageAskedFor(t *testing.T) {
	t.Parallel()
	b := open(t)
	wrong := b.Browser().Get(invoices+"?sort=amount").Press("Sign in", "email", "Admin@example.com", "password", "not this one")
	wrong.Want(401, "The email or the password is wrong.").Holds("email", "Admin@example.com", "password", "")
	if got := wrong.Press("Sign in", "password", webtest.Password).Want(200, "I-1").URL.RequestURI(); got != invoices+"?sort=amount" {
		t.Errorf("it led to %s", got)
	}
	b.Browser().Get("/login").Press("Sign in", "email", "nobody@example.com", "password", "x").Want(401, "The email or the password is wrong.")
}

// signInOnce returns the answer to a sign-in, without following it.
func signInOnce(b books, next string) *http.Response {
	values := form("email", "admin@example.com", "password", webtest.Password, "next", next)
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.PostForm(b.URL+"/login", values)
	b.Must(err)
	b.Must(response.Body.Close())
	return response
}

func TestSignInStaysOnTheSiteAndGuardsItsCookie(t *testing.T) {
	t.Parallel()
	b := open(t)
	for _, next := range []string{"https://elsewhere.example", "//elsewhere.example", `/\elsewhere.example`, "/\t/elsewhere.example"} {
		response := signInOnce(b, next) //nolint:bodyclose // it is closed
		if got := response.Header.Get("Location"); got != "/" {
			t.Errorf("next=%q leads to %q", next, got)
		}
		if cookie := response.Cookies()[0]; !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.MaxAge <= 0 {
			t.Errorf("the cookie is %s", cookie)
		}
	}
}

func TestGuessesAreThrottled(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.Browser().Get("/login")
	for range 10 {
		page = page.Press("Sign in", "email", "admin@example.com", "password", "a guess").Want(401)
	}
	if page.Press("Sign in", "password", webtest.Password).Want(429, "Too many attempts").Header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	b.admin.Get(home).Want(200, "Latest in the log")
}

func TestSignOutEndsEveryCopyOfTheCookie(t *testing.T) {
	t.Parallel()
	b := open(t)
	page, copied := b.admin.Get(home), b.Browser()
	copied.Jar.SetCookies(page.URL, b.admin.Jar.Cookies(page.URL))
	copied.Get(home).Want(200, "Latest in the log")
	page.Press("Sign out").Want(200, "You are signed out.")
	copied.Get(home).Want(200, "Forgot your password?")
}

func TestSetupLinkMakesOneAdmin(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	link, err := site.Auth.SetupPath(t.Context())
	site.Must(err)
	site.Browser().Get("/").Want(200, "There is no admin yet.")
	late := site.Browser().Get(link)
	page := site.Browser().Get(link).Press("Save and sign in", "email", "first@example.com", "password", "short")
	page.Want(422).Marks("password").Holds("email", "first@example.com")
	page.Press("Save and sign in", "password", webtest.Password).Want(200, "New app from a spreadsheet")
	late.Press("Save and sign in", "email", "second@example.com", "password", webtest.Password).Want(404, "has been used")
	if people := site.Value("SELECT string_agg(email, ' ') FROM remit.people"); people != "first@example.com" {
		t.Errorf("the people are %s", people)
	}
}

func TestInvitedMemberGetsRolesAndIsDisabled(t *testing.T) {
	t.Parallel()
	b := open(t)
	people := b.admin.Get("/settings/people")
	people.Press("Make an invitation link", "email", "admin@example.com").Want(409).Marks("email").Holds("email", "admin@example.com")
	people = people.Press("Make an invitation link", "email", "new@example.com")
	link, guest := secretOn(people), b.Browser()
	b.Browser().Get(link).Want(200, "new@example.com") // as a mail scanner would
	guest.Get(link).Press("Save and sign in", "password", webtest.Password).Want(200, "You are not in any app yet")
	b.Browser().Get(link).Want(404, "has been used")

	person := people.Follow("new@example.com").Press("Save roles in Books", "roles", "clerk").Want(200, "Saved").Holds("roles", "clerk")
	guest.Get(invoices).Want(200, "I-1")
	token := webtest.Client{Site: b.Site, Secret: secretOn(guest.Get("/settings/account").Press("Create token"))}
	token.Do(http.MethodGet, "/api/apps/books/actions", "").Want(200)

	person.Press("Disable").Want(200, "Disabled.").Press("Enable").Want(200, "Enabled.")
	guest.Get(invoices).Want(200, "Forgot your password?")
	token.Do(http.MethodGet, "/api/apps/books/actions", "").Want(401)
	b.admin.Get("/autopilot/log").Want(200, "invite new@example.com", "disable new@example.com")
}

func TestLastAdminStays(t *testing.T) {
	t.Parallel()
	b := open(t)
	self := b.admin.Get("/settings/people").In("table", "Person").Follow("admin@example.com")
	self.Press("Make a member").Want(409)
	self.Press("Disable").Want(409)
	b.WantValue("true", "SELECT admin AND NOT disabled FROM remit.people WHERE email = 'admin@example.com'")
}

func TestMembersPage(t *testing.T) {
	t.Parallel()
	b := open(t)
	page := b.admin.Get(home + "/members")
	page = page.Press("Add member", "email", "no address", "roles", "owner").Want(422).Marks("email")
	page.In("section", "Add a member").Holds("email", "no address", "roles", "owner")
	page = page.Press("Add member", "email", "new@example.com")
	if link := secretOn(page); !strings.HasPrefix(link, b.URL+"/invite/") {
		t.Errorf("the link is %s", link)
	}
	page.In("form", "new@example.com").Holds("roles", "owner").Press("Remove").Want(200, "Saved")
	if app := b.App("books"); app.Member("new@example.com") != nil || app.Member("clerk@example.com") == nil {
		t.Errorf("the members are %v", app.Members)
	}
}

func TestChangedPasswordEndsOtherSignIns(t *testing.T) {
	t.Parallel()
	b := open(t)
	other, page := b.SignIn("admin@example.com"), b.admin.Get("/settings/account")
	page.Press("Change password", "current", "wrong", "password", "a new password").Want(422).Marks("current").Lacks("a new password")
	page.Press("Change password", "current", webtest.Password, "password", "a new password").Want(200, "Your password is changed")
	other.Get(home).Want(200, "Forgot your password?").Press("Sign in", "email", "admin@example.com", "password", "a new password").Want(200, "Latest in the log")
}

func TestTokenIsShownOnceAndRevoked(t *testing.T) {
	t.Parallel()
	b := open(t)
	token := webtest.Client{Site: b.Site, Secret: secretOn(b.admin.Get("/settings/account").Press("Create token", "expires", "In a day"))}
	token.Do(http.MethodGet, "/api/apps/books/actions", "").Want(200)
	b.admin.Get("/settings/account").Lacks(token.Secret).In("tr", token.Secret[:10]).Press("Revoke").Want(200, "The token is revoked.")
	token.Do(http.MethodGet, "/api/apps/books/actions", "").Want(401)
}

func TestCookieIsSecureBehindHTTPS(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.PublicURL.Scheme = "https"
	server, err := web.New(t.Context(), site.Core)
	site.Must(err)
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, "/logout", nil))
	if header := answer.Header(); !strings.Contains(header.Get("Set-Cookie"), "; Secure") || header.Get("Strict-Transport-Security") == "" {
		t.Errorf("the headers are %v", header)
	}
}
