package agents

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
	"remit/views/autopilot"
	"remit/views/ui"
)

func (h Handler) Connect(c echo.Context) error { return h.connect(c, ui.Secret{}) }

// ConnectWithKey makes a key, and shows the settings filled in with it.
func (h Handler) ConnectWithKey(c echo.Context) error {
	key, err := h.newKey(c)
	if err != nil {
		return page.Again(c, err, h.Connect)
	}
	return h.connect(c, key)
}

func (h Handler) connect(c echo.Context, key ui.Secret) error {
	rights, err := h.rights(c)
	if err != nil {
		return err
	}
	keys, err := h.Auth.Keys(c.Request().Context(), rights.App.UID)
	if err != nil {
		return err
	}
	watch := ""
	if i := slices.IndexFunc(keys, func(stored models.AgentKey) bool { return strings.HasPrefix(key.Text, stored.Hint) }); i >= 0 {
		watch = agentPath(c, "connect", keys[i].UID.String())
	}
	return h.Show(c, views.Connect(rights.Agent, page.Form(c, agentPath(c, "connect"), nil), key, h.snippets(rights, cmp.Or(key.Text, "YOUR_KEY")), watch))
}

// snippets holds only validated names, the operator's address and a key, none of which needs quoting.
func (h Handler) snippets(rights *gate.Rights, key string) []views.Snippet {
	base, name := h.PublicURL.JoinPath(rights.App.Slug).String(), "remit-"+rights.App.Slug
	tool, arguments := "findCapability", `{"query": "list rows"}`
	if listable := rights.Tables(catalog.List); len(listable) > 0 {
		tool, arguments = listable[0].Table.Tool(catalog.List), `{"limit": 3}`
	}
	config := "{\n  \"mcpServers\": {\n    %q: {\n      %s\n    }\n  }\n}"
	return []views.Snippet{
		{Client: "curl", Where: "Run this in a terminal.",
			Text: fmt.Sprintf("curl -s %s/agent/tools/%s \\\n  -H 'Authorization: Bearer %s' \\\n  -d '%s'", base, tool, key, arguments)},
		{Client: "Claude Code", Where: "Run this in a terminal.",
			Text: fmt.Sprintf("claude mcp add --transport http %s %s/mcp \\\n  --header 'Authorization: Bearer %s'", name, base, key)},
		{Client: "Cursor", Where: "Put this in ~/.cursor/mcp.json.",
			Text: fmt.Sprintf(config, name, fmt.Sprintf("\"url\": %q,\n      \"headers\": {\"Authorization\": \"Bearer %s\"}", base+"/mcp", key))},
		{Client: "Claude Desktop", Where: "Put this in claude_desktop_config.json. It needs the remit program on that computer: give its full path as the command.",
			Text: fmt.Sprintf(config, name, fmt.Sprintf("\"command\": \"remit\",\n      \"args\": [\"mcp\", \"--url\", %q],\n      \"env\": {\"REMIT_KEY\": %q}", base+"/mcp", key))},
		{Client: "A client that takes only an address", Where: "It needs no key. Each person signs in and picks an agent that they may use.", Text: base + "/mcp"},
	}
}

// FirstCall says whether a key has been used, and names the agent's first call since.
func (h Handler) FirstCall(c echo.Context) error {
	ctx := c.Request().Context()
	keys, err := h.Auth.Keys(ctx, appedit.App(c).UID)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(keys, func(key models.AgentKey) bool { return key.UID.String() == c.Param("uid") })
	if i < 0 {
		return fault.New(fault.NotFound, "There is no such key.")
	}
	if keys[i].LastUsedAt == nil && page.Partial(c) {
		return c.NoContent(http.StatusNoContent)
	}
	calls, _, err := h.Log.List(ctx, actionlog.Query{Viewers: []*policy.Access{handlers.Who(c).Viewer}, Agent: c.Param("agent"), Limit: 100})
	if err != nil {
		return err
	}
	var first *autopilot.Entry
	for _, call := range calls {
		if keys[i].LastUsedAt != nil && call.CreatedAt.After(keys[i].CreatedAt) && (call.Via == models.ViaREST || call.Via == models.ViaMCP) {
			first = &autopilot.Entry{Action: call}
		}
	}
	return page.Fragment(c, views.FirstCall(c.Request().URL.Path, keys[i].LastUsedAt != nil, first))
}
