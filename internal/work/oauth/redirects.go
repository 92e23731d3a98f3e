package oauth

import (
	"net/url"
	"slices"
	"strings"

	"remit/internal/platform/netguard"
	"remit/models"
)

// plainURL parses an address whose host a person can read, and a browser will not read otherwise.
func plainURL(address string) (*url.URL, bool) {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || r == '#' || r == '\\' }
	parsed, err := url.Parse(address)
	return parsed, err == nil && len(address) <= maxAddress && parsed.User == nil && !strings.ContainsFunc(address+parsed.Host, odd) &&
		(parsed.Hostname() != "" || (ownScheme(parsed) && parsed.Path != ""))
}

func loopback(address *url.URL) bool {
	return address.Scheme == "http" && netguard.Loopback(address.Hostname())
}

// ownScheme reports whether an address is one that a browser hands to a program, such as cursor://… (RFC 8252 §7.1).
func ownScheme(address *url.URL) bool {
	browsers := []string{"", "http", "https", "ws", "wss", "ftp", "file", "filesystem", "about", "blob", "data", "javascript", "vbscript", "view-source"}
	return !slices.Contains(browsers, address.Scheme)
}

func mayRedirectTo(address string) bool {
	to, ok := plainURL(address)
	return ok && (to.Scheme == "https" || loopback(to) || ownScheme(to))
}

// redirectsTo compares addresses exactly, but for the port on loopback, where a program takes whichever is free (RFC 8252 §7.3).
func redirectsTo(client *models.Client, address string) bool {
	return slices.ContainsFunc(client.RedirectURIs, func(listed string) bool { return anyPort(listed) == anyPort(address) })
}

func anyPort(address string) string {
	if to, ok := plainURL(address); ok && loopback(to) {
		return strings.Replace(withPath(address), to.Host, strings.TrimSuffix(to.Host, ":"+to.Port()), 1)
	}
	return address
}

// withPath gives a loopback address with no path the path /, which means the same (RFC 3986 §6.2.3).
func withPath(address string) string {
	if to, ok := plainURL(address); ok && loopback(to) && to.Path == "" {
		return strings.Replace(address, to.Host, to.Host+"/", 1)
	}
	return address
}

// Destination tells a person where a redirect leads. Under a program's own scheme the host proves nothing, so the scheme is shown.
func Destination(redirect string) string {
	to, err := url.Parse(redirect)
	if err != nil {
		return ""
	} else if ownScheme(to) {
		return to.Scheme + "://" + to.Host
	}
	return to.Host
}
