package pages

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"remit/web"
	"remit/web/webtest"
)

// pathOf fills in a route's parameters, with things that exist where the books have them.
func pathOf(route web.Route, action string) string {
	known := map[string]string{":app": "books", ":table": "invoices", ":column": "notes", ":role": "clerk", ":agent": "keeper", ":tool": "invoices_delete", ":person": "clerk@example.com", ":uid": firstInvoice}
	if strings.Contains(route.Path, "/actions/") {
		known[":uid"] = action
	}
	return regexp.MustCompile(`:\w+`).ReplaceAllStringFunc(route.Path, func(name string) string {
		if known[name] == "" {
			return "x"
		}
		return known[name]
	})
}

func visit(browser *webtest.Browser, method, path string) *webtest.Page {
	if method == http.MethodGet {
		return browser.Get(path + "?approve=true&confirm=true&revision=1")
	}
	return browser.Post(path, form("revision", "1", "confirm", "true"))
}

// changes counts what was logged, other than reads.
const changes = `SELECT concat_ws(' ', (SELECT count(*) FROM remit.journal), (SELECT count(*) FROM remit.sign_ins), (SELECT count(*) FROM remit.actions WHERE status = 'pending'),
	(SELECT md5(string_agg(a::text, '')) FROM remit.apps a), (SELECT md5(string_agg(p::text, '' ORDER BY email)) FROM remit.people p))`

func TestNoRouteIsOpenWithoutItsSignIn(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Member("books", "outsider@example.com")
	action, clerk, outsider, key := b.hold(`{"amount": 1}`), b.clerk(), b.SignIn("outsider@example.com"), b.agent("keeper")
	stranger, withKey := b.Browser(), b.Browser()
	withKey.Header.Set("Authorization", "Bearer "+key.Secret)
	before := b.Value(changes)

	// A route for anyone must be named here, or refuse a stranger by a check of its own.
	public := []string{"healthz", "readyz", "static", "login", "logout", "setup", "invite", "share", ".well-known"}
	// These are for admins, whatever the table says.
	forAdmins := regexp.MustCompile(`^POST /apps(/:app/tables)?$| /settings/(people|history|secrets|sources|model|import)| /apps/:app/(file|settings|roles|agents|members|endpoints|import|attach|tables/:table/(design|columns))`)
	for _, route := range b.Server.Routes() {
		path := pathOf(route, action)
		switch {
		case route.Guard == web.Anyone || route.Guard == web.Visitor:
			if !slices.Contains(public, strings.Split(route.Path, "/")[1]) && visit(stranger, route.Method, path).Status < 400 {
				t.Errorf("%s %s is open to anyone", route.Method, route.Path)
			}
		case !route.Guard.ForPages():
			(&webtest.Client{Site: b.Site}).Do(route.Method, path, "{}").Want(401)
			if route.Method != http.MethodDelete {
				visit(b.admin, route.Method, path).Want(401)
			}
			if route.Guard == web.Token {
				key.Do(route.Method, path, "{}").Want(401)
			}
		default:
			for _, browser := range []*webtest.Browser{stranger, withKey} {
				if page := visit(browser, route.Method, path); page.URL.Path != "/login" {
					t.Errorf("%s %s answers %d with no sign-in", route.Method, route.Path, page.Status)
				}
			}
			if route.Guard == web.Admin || forAdmins.MatchString(route.Method+" "+route.Path) {
				visit(clerk, route.Method, path).Want(403, "This page is for admins.")
			}
			if strings.Contains(route.Path, ":app") || strings.Contains(route.Path, "/actions/:uid") {
				visit(outsider, route.Method, path).Want(404).Lacks("Books", "I-1")
			}
		}
	}
	b.WantValue(before, changes)
}

func TestNoFormIsTakenFromAnotherSite(t *testing.T) {
	t.Parallel()
	b := open(t)
	action := b.hold(`{"amount": 1}`)
	before := b.Value(changes)
	for _, header := range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://elsewhere.example"}}} {
		b.admin.Header = header
		for _, route := range b.Server.Routes() {
			if route.Guard.ForPages() && route.Method != http.MethodGet {
				visit(b.admin, route.Method, pathOf(route, action)).Want(403, "another site")
			}
		}
	}
	b.WantValue(before, changes)
}

func TestNothingIsDecidedByGet(t *testing.T) {
	t.Parallel()
	b := open(t)
	action := b.hold(`{"amount": 1}`)
	before := b.Value(changes)
	for _, route := range b.Server.Routes() {
		if !route.Guard.ForPages() {
			continue
		}
		page := visit(b.admin, http.MethodGet, pathOf(route, action))
		if page.Status >= 500 || !strings.Contains(page.Header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("GET %s answers %d, with the policy %q", route.Path, page.Status, page.Header.Get("Content-Security-Policy"))
		}
	}
	b.WantValue(before, changes)
}
