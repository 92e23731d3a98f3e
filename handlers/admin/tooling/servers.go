package tooling

import (
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/internal/tools/remote"
	views "remit/views/admin"
	"remit/views/ui"
)

// servers lists the organization's tool servers with their health.
func (h Handler) servers(c echo.Context) ([]views.ToolServer, error) {
	servers, err := h.Apps.Servers(c.Request().Context())
	if err != nil {
		return nil, err
	}
	health, err := h.Remote.Health(c.Request().Context())
	all := make([]views.ToolServer, len(servers))
	for i, server := range servers {
		all[i] = views.ToolServer{ToolServer: server, CheckedAt: health[server.Name].CheckedAt, Failure: health[server.Name].Failure, Lapsed: health[server.Name].Lapsed, Changes: changesOf(server)}
		if server.Stdio() && !h.AllowStdioServers {
			all[i].Failure = remote.ErrNoStdio.Message
		}
	}
	return all, err
}

func changesOf(server *catalog.ToolServer) map[string][]views.Difference {
	changes := map[string][]views.Difference{}
	for _, tool := range server.Tools {
		for _, part := range remote.Differences(tool) {
			changes[tool.Name] = append(changes[tool.Name], views.Difference(part))
		}
	}
	return changes
}

func (h Handler) routeServer(c echo.Context) (*views.ToolServer, error) {
	servers, err := h.servers(c)
	if err != nil {
		return nil, err
	}
	return appedit.Named(c, "server", func(name string) *views.ToolServer {
		for _, server := range servers {
			if server.Name == name {
				return &server
			}
		}
		return nil
	})
}

func (h Handler) ServerList(c echo.Context) error {
	servers, err := h.servers(c)
	if err != nil {
		return err
	}
	return h.Show(c, views.ToolServers(servers))
}

func (h Handler) Server(c echo.Context) error {
	action := views.ToolServerPath(c.Param("server"))
	if c.Param("server") == appedit.NewName {
		return h.Show(c, views.NewToolServer(page.Form(c, action, nil), h.AllowStdioServers))
	}
	server, err := h.routeServer(c)
	if err != nil {
		return err
	}
	signIn, err := h.signInPanel(c, server)
	if err != nil {
		return err
	}
	return h.Show(c, views.ToolServerPage(*server, page.Editor(c, action, serverValues(server)), signIn, h.AllowStdioServers))
}

func serverValues(server *views.ToolServer) url.Values {
	return url.Values{
		"url": {server.URL}, "headers": {page.PairLines(server.Headers, ": ")}, "timeout": {server.Timeout},
		"command": {strings.Join(server.Command, "\n")}, "env": {page.PairLines(server.Env, "=")},
	}
}

// SaveServer stores a connection, then tries it. One that does not work is kept, and its page says why.
func (h Handler) SaveServer(c echo.Context) error {
	ctx := c.Request().Context()
	actor := handlers.Who(c).Actor()
	name := c.Param("server")
	save := h.Apps.ReconnectServer
	if name == appedit.NewName {
		name, save = page.Identifier(c, "name"), h.Apps.ConnectServer
	} else if server, err := h.routeServer(c); err != nil {
		return err
	} else if err := page.Merge(c, serverValues(server)); err != nil {
		return page.Again(c, err, h.Server)
	}
	connection := catalog.Connection{
		URL: page.Text(c, "url"), Headers: page.ReadPairs(c, "headers", ":"), Timeout: page.Text(c, "timeout"),
		Command: page.SplitList(page.Lines(c, "command"), "\n"), Env: page.ReadPairs(c, "env", "="),
	}
	if connection.Stdio() && !h.AllowStdioServers {
		return page.Again(c, remote.ErrNoStdio, h.Server)
	}
	if err := save(ctx, actor, name, connection); err != nil {
		return page.AgainAt(c, err, "tool_servers."+name, h.Server)
	}
	return h.discover(c, name)
}

func (h Handler) DiscoverTools(c echo.Context) error { return h.discover(c, c.Param("server")) }

func (h Handler) discover(c echo.Context, name string) error {
	message := name + " has listed its tools."
	if err := h.Remote.Discover(c.Request().Context(), name); fault.Is(err, fault.Upstream) || fault.Is(err, fault.NotConfigured) {
		message = "" // the page shows the failure
	} else if err != nil {
		return err
	}
	return h.Done(c, page.Next(c, views.ToolServerPath(name)), message)
}

func (h Handler) AcceptTool(c echo.Context) error {
	server, tool := c.Param("server"), page.Posted(c).Get("tool")
	if err := h.Remote.Accept(c.Request().Context(), handlers.Who(c).Actor(), server, tool, page.Text(c, "digest")); err != nil {
		return page.Again(c, err, h.Server)
	}
	return h.Done(c, page.Next(c, views.ToolServerPath(server)), "The change to "+tool+" is accepted.")
}

func (h Handler) RemoveServer(c echo.Context) error {
	if err := h.Apps.RemoveServer(c.Request().Context(), handlers.Who(c).Actor(), c.Param("server")); err != nil {
		return page.Again(c, err, h.Server)
	}
	return h.Done(c, ui.ToolServersPath, "The tool server is removed.")
}
