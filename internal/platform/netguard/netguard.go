// Package netguard makes HTTP clients for addresses that someone other than an admin has chosen. They reach public
// addresses only. The check is made on the address that is really dialled, so neither DNS nor a redirect gets round it.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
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
