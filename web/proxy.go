package web

import (
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/labstack/echo/v4"
)

// proxies are the networks of --trusted-proxies.
type proxies []netip.Prefix

func peerOf(request *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(request.RemoteAddr) // the zero address is in no network
	return peer.Addr().Unmap().WithZone("")
}

func (p proxies) include(address netip.Addr) bool {
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// mayChooseID reports whether a request's sender may choose its id. Nothing is decided by an id, so with no proxy named,
// this machine and private networks may.
func (p proxies) mayChooseID(request *http.Request) bool {
	address := peerOf(request)
	return p.include(address) || len(p) == 0 && (address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast())
}

// clientAddress follows X-Forwarded-For back to the first address that is not a trusted proxy.
func (p proxies) clientAddress() echo.IPExtractor {
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, network := range p {
		trust = append(trust, echo.TrustIPRange(&net.IPNet{IP: network.Addr().AsSlice(), Mask: net.CIDRMask(network.Bits(), network.Addr().BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(trust...)
}

// warnOfUnnamedProxy warns, once, of X-Forwarded-For from a sender that is not a trusted proxy.
func (s *Server) warnOfUnnamedProxy(request *http.Request) {
	if len(request.Header[echo.HeaderXForwardedFor]) > 0 && !s.proxies.include(peerOf(request)) && !s.warnedOfForward.Swap(true) {
		s.Logger.Warn("X-Forwarded-For is ignored; if its sender is your proxy, name it in --trusted-proxies, or all its clients share one limit on failed sign-ins",
			"sender", peerOf(request).String())
	}
}
