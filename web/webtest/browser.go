package webtest

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// Browser uses the pages as a browser with no JavaScript does: it keeps cookies and follows redirects.
type Browser struct {
	Site *Site
	Jar  http.CookieJar
	// Header is sent with every request.
	Header http.Header
}

// Browser returns a browser that is not signed in.
func (s *Site) Browser() *Browser {
	jar, err := cookiejar.New(nil)
	s.Must(err)
	return &Browser{Site: s, Jar: jar, Header: http.Header{}}
}

// SignIn returns a browser that is signed in as a person whom Admin or Member made.
func (s *Site) SignIn(email string) *Browser {
	s.T.Helper()
	b := s.Browser()
	b.Get("/login").Press("Sign in", "email", email, "password", Password).Want(http.StatusOK)
	return b
}

// Get opens a path, or the address of the site or of a mock.
func (b *Browser) Get(path string) *Page {
	b.Site.T.Helper()
	return b.send(http.MethodGet, path, nil, nil)
}

// Post sends values for which no page offers a form. Page.Press is for those that one does.
func (b *Browser) Post(path string, values url.Values) *Page {
	b.Site.T.Helper()
	return b.send(http.MethodPost, path, http.Header{"Content-Type": {urlEncoded}}, strings.NewReader(values.Encode()))
}

func (b *Browser) send(method, path string, header http.Header, body io.Reader) *Page {
	s := b.Site
	s.T.Helper()
	if !strings.HasPrefix(path, "http://") {
		path = s.URL + path
	}
	request, err := http.NewRequestWithContext(s.T.Context(), method, path, body)
	s.Must(err)
	for _, more := range []http.Header{{"Accept": {"text/html"}}, header, b.Header} {
		for name, values := range more {
			request.Header[name] = values
		}
	}
	response, err := (&http.Client{Jar: b.Jar, CheckRedirect: onTheWeb}).Do(request)
	s.Must(err)
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	s.Must(err)
	page := &Page{Response: &Response{Status: response.StatusCode, Header: response.Header, Body: string(raw), t: s.T}, URL: response.Request.URL, browser: b}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		page.root, err = html.Parse(strings.NewReader(page.Body))
		s.Must(err)
	} else {
		page.root = &html.Node{Type: html.TextNode, Data: page.Body}
	}
	return page
}

// onTheWeb stops at an address that a browser would hand to another program, and in a loop.
func onTheWeb(next *http.Request, earlier []*http.Request) error {
	if !strings.HasPrefix(next.URL.Scheme, "http") || len(earlier) > 10 {
		return http.ErrUseLastResponse
	}
	return nil
}
