// Package netguard makes HTTP clients for addresses that someone other than an admin has chosen. They reach public
// addresses only. The check is made on the address that is really dialled, so neither DNS nor a redirect gets round it.
package netguard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// ErrPrivate is in the chain of the error for an address that is not public.
var ErrPrivate = errors.New("not a public address")

// Check refuses an address that is not public.
func Check(address netip.Addr) error {
	if ssrf.New().SafeAddr(address.Unmap().WithZone("")) != nil {
		return fmt.Errorf("%s is %w", address, ErrPrivate)
	}
	return nil
}

// Listed reports whether a host:port is among those that an admin has listed.
func Listed(private []string, hostPort string) bool {
	return slices.ContainsFunc(private, func(listed string) bool { return strings.EqualFold(listed, hostPort) })
}

// ParseURL reads an http or https address that has a host, and no user or password.
func ParseURL(text string) (_ *url.URL, ok bool) {
	address, err := url.Parse(text)
	if err != nil || (address.Scheme != "http" && address.Scheme != "https") || address.Hostname() == "" || address.User != nil {
		return nil, false
	}
	address.Host = strings.ToLower(address.Host)
	return address, true
}

// Barred reports whether Transport would plainly refuse an address. A name can be judged only when it is dialled.
func Barred(address *url.URL, private []string) bool {
	host := address.Hostname()
	literal, notAnAddress := netip.ParseAddr(host)
	return (host == "localhost" || (notAnAddress == nil && Check(literal) != nil)) && !Listed(private, HostPort(address))
}

// HostPort is the host:port that an http or https address is dialled at.
func HostPort(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme]))
}

// FitForSecrets reports whether a credential may be sent to an address: by https, or by http within this machine.
func FitForSecrets(address *url.URL) bool {
	return address.Scheme == "https" || (address.Scheme == "http" && Loopback(address.Hostname()))
}

// Transport reaches public addresses, and the listed host:port pairs wherever they are. It uses no proxy, which would
// dial in its place, and reuses no connection, on which net/http would repeat some requests by itself.
func Transport(private ...string) *http.Transport {
	return &http.Transport{
		DisableKeepAlives: true, TLSHandshakeTimeout: 10 * time.Second,
		DialContext: func(ctx context.Context, network, hostPort string) (net.Conn, error) {
			dialer := net.Dialer{Timeout: 10 * time.Second}
			if !Listed(private, hostPort) {
				dialer.Control = control
			}
			return dialer.DialContext(ctx, network, hostPort)
		},
	}
}

func control(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return Check(resolved.Addr())
}

// Loopback reports whether a host, with no port, names this machine.
func Loopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }
