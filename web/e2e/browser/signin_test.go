//go:build browser

package browser

import (
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
)

// Remit is its own tool server here, so this is both sides of OAuth.
func TestAnAdminSignsInToAToolServer(t *testing.T) {
	b, _ := inDemo(t)
	b.Must(b.Apps.ConnectServer(t.Context(), audit.Actor{}, "itself", catalog.Connection{URL: b.URL + "/demo/mcp"}))
	b.open("/settings/tool-servers/itself")
	b.click("Sign in")
	b.click("Continue")
	evaluate[int](b, `document.querySelector("[name=agent]").selectedIndex = document.querySelector("[name=agent]").length - 1`)
	b.click("Allow")
	b.shows("itself has listed its tools")
}
