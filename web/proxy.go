package web

import (
	"net"
	"net/http"
	"net/netip"
	"slices"

	"github.com/labstack/echo/v4"
)

// proxies are those that are believed about a request. With none named, this machine and private networks are.
type proxies []netip.Prefix

// sent reports whether a request came straight from one of them.
func (p proxies) sent(request *http.Request) bool {
	peer, _ := netip.ParseAddrPort(request.RemoteAddr) // the zero address is in no network
	address := peer.Addr().Unmap()
	if len(p) == 0 {
		return address.IsLoopback() || address.IsPrivate() || address.IsLinkLocalUnicast()
	}
	return slices.ContainsFunc(p, func(network netip.Prefix) bool { return network.Contains(address) })
}

// clientAddress follows X-Forwarded-For back to the first address that is not one of theirs.
func (p proxies) clientAddress() echo.IPExtractor {
	if len(p) == 0 {
		return echo.ExtractIPFromXFFHeader()
	}
	trust := []echo.TrustOption{echo.TrustLoopback(false), echo.TrustLinkLocal(false), echo.TrustPrivateNet(false)}
	for _, network := range p {
		trust = append(trust, echo.TrustIPRange(&net.IPNet{IP: network.Addr().AsSlice(), Mask: net.CIDRMask(network.Bits(), network.Addr().BitLen())}))
	}
	return echo.ExtractIPFromXFFHeader(trust...)
}
