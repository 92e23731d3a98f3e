package web

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers/account"
	"remit/handlers/admin"
	"remit/handlers/agentapi"
	"remit/handlers/autopilot"
	"remit/handlers/consent"
	"remit/handlers/data"
	"remit/handlers/gallery"
	"remit/handlers/mcp"
	"remit/handlers/peopleapi"
	"remit/handlers/talk"
	"remit/internal/oauth"
	"remit/internal/openid"
	"remit/internal/uploads"
)

// Route is one line of the route table.
type Route struct {
	Method, Path string
	Guard        Guard
	Handle       echo.HandlerFunc
	// MaxBody is in bytes. Zero means the usual limit.
	MaxBody int64
}

func get(path string, guard Guard, handle echo.HandlerFunc) Route {
	return Route{Method: http.MethodGet, Path: path, Guard: guard, Handle: handle}
}

func post(path string, guard Guard, handle echo.HandlerFunc) Route {
	return Route{Method: http.MethodPost, Path: path, Guard: guard, Handle: handle}
}

// Routes is every route that the server has.
func (s *Server) Routes() []Route {
	return slices.Concat(s.programRoutes(), s.oauthRoutes(), s.memberRoutes(), s.adminRoutes(), s.playbookRoutes())
}

func (s *Server) programRoutes() []Route {
	agents := agentapi.Handler{Core: s.Core}
	people := peopleapi.Handler{Core: s.Core}
	overMCP := mcp.New(s.Core)
	routes := []Route{
		get("/healthz", Anyone, healthy),
		get("/readyz", Anyone, s.ready),
		get("/static/:file", Anyone, staticFile),

		get("/api/apps/:app/actions", Token, people.List),
		get("/api/apps/:app/actions/:uid", Token, people.Get),
		post("/api/apps/:app/actions/:uid/approve", Token, people.Approve),
		post("/api/apps/:app/actions/:uid/skip", Token, people.Skip),
		post("/api/apps/:app/actions/:uid/undo", Token, people.Undo),

		post("/api/apps/:app/agents/:agent/rewind", Token, people.Rewind),
		get("/api/apps/:app/rewinds/:uid", Token, people.RewindReport),
		post("/:app/endpoints/:name", AgentOrToken, agents.Endpoint),
		post("/endpoints/:name", Agent, agents.Endpoint),
	}
	// A key names its app, so an agent may leave that out.
	for _, app := range []string{"/:app", ""} {
		routes = append(routes,
			get(app+"/agent/tools", Agent, agents.Tools),
			get(app+"/agent/tools/:name", Agent, agents.Tool),
			post(app+"/agent/tools/:name", Agent, agents.Call),
			get(app+"/agent/actions/:uid", Agent, agents.Action),
			Route{Method: http.MethodDelete, Path: app + "/agent/actions/:uid", Guard: Agent, Handle: agents.Cancel},
			post(app+"/agent/messages", Agent, agents.Message),
			get(app+"/agent/messages/:uid", Agent, agents.Conversation),
			get(app+"/agent/openapi.json", Agent, agents.OpenAPI),
			post(app+"/mcp", AgentOrConnection, overMCP.Serve),
			get(app+"/mcp", AgentOrConnection, overMCP.Listen),
		)
	}
	return routes
}

func (s *Server) oauthRoutes() []Route {
	h := consent.Handler{Pages: s.pages}
	return []Route{
		get(consent.ResourcePath+"/mcp", Anyone, h.Resource),
		get(consent.ResourcePath+"/:slug/mcp", Anyone, h.Resource),
		get(consent.ServerPath, Anyone, h.Server),
		{Method: http.MethodPost, Path: consent.RegisterPath, Guard: Anyone, Handle: h.Register, MaxBody: oauth.MaxMetadata},
		post(consent.TokenPath, Anyone, h.Token),
		get(consent.AuthorizePath, SignedIn, h.Ask),
		post(consent.AuthorizePath, SignedIn, h.Answer),
		get("/settings/account/connections", SignedIn, h.Connections),
		post("/settings/account/connections/:uid/revoke", SignedIn, h.Revoke),
	}
}

func (s *Server) memberRoutes() []Route {
	self := account.Handler{Pages: s.pages}
	inbox := autopilot.Handler{Pages: s.pages}
	shape := admin.Handler{Pages: s.pages}
	rows := data.Handler{Pages: s.pages}
	charts := gallery.Handler{Pages: s.pages}
	chat := talk.Handler{Pages: s.pages}
	return []Route{
		get("/login", Visitor, self.LoginPage),
		post("/login", Visitor, self.Login),
		get(openid.StartPath, Visitor, self.ToProvider),
		get(openid.CallbackPath, Visitor, self.FromProvider),
		post("/logout", Visitor, self.Logout),
		get("/setup/:secret", Visitor, self.LinkPage),
		post("/setup/:secret", Visitor, self.UseLink),
		get("/invite/:secret", Visitor, self.LinkPage),
		post("/invite/:secret", Visitor, self.UseLink),
		get("/share/:token", Visitor, charts.Shared),
		get("/share/:token/chart.svg", Visitor, charts.SharedSVG),

		get("/", SignedIn, self.Start),
		get("/settings/account", SignedIn, self.Account),
		post("/settings/account/password", SignedIn, self.ChangePassword),
		post("/settings/account/tokens", SignedIn, self.CreateToken),
		post("/settings/account/tokens/:uid/revoke", SignedIn, self.RevokeToken),

		get("/autopilot", SignedIn, inbox.Inbox),
		get("/autopilot/overview", SignedIn, inbox.Overview),
		get("/autopilot/overview/:chart/chart.svg", SignedIn, inbox.OverviewChart),
		get("/autopilot/count", SignedIn, inbox.Count),
		get("/autopilot/log", SignedIn, inbox.LogPage),
		get("/autopilot/activity", SignedIn, inbox.Activity),
		get("/autopilot/actions/:uid", SignedIn, inbox.Action),
		get("/autopilot/actions/:uid/edit", SignedIn, inbox.EditPage),
		post("/autopilot/actions/:uid/edit", SignedIn, inbox.Edit),
		post("/autopilot/actions/:uid/approve", SignedIn, inbox.Approve),
		post("/autopilot/actions/:uid/skip", SignedIn, inbox.Skip),
		post("/autopilot/actions/:uid/undo", SignedIn, inbox.Undo),

		get("/apps", SignedIn, shape.AppList),
		get("/apps/:app", Member, shape.Home),
		get("/apps/:app/tables", Member, shape.Tables),
		get("/apps/:app/tables/:table", Member, rows.Grid),
		get("/apps/:app/tables/:table/export", Member, rows.Export),
		get("/apps/:app/tables/:table/choices", Member, rows.Choices),
		get("/apps/:app/tables/:table/new", Member, rows.NewRow),
		post("/apps/:app/tables/:table/new", Member, rows.CreateRow),
		get("/apps/:app/tables/:table/rows/:uid", Member, rows.Row),
		post("/apps/:app/tables/:table/rows/:uid", Member, rows.UpdateRow),
		post("/apps/:app/tables/:table/rows/:uid/delete", Member, rows.DeleteRow),

		get("/apps/:app/charts", Member, charts.Gallery),
		get("/apps/:app/charts/new", Member, charts.New),
		post("/apps/:app/charts/new", Member, charts.Create),
		get("/apps/:app/charts/:uid", Member, charts.Chart),
		get("/apps/:app/charts/:uid/chart.svg", Member, charts.SVG),
		get("/apps/:app/charts/:uid/figures.csv", Member, charts.CSV),
		post("/apps/:app/charts/:uid/delete", Member, charts.Delete),
		post("/apps/:app/charts/:uid/links", Member, charts.Share),
		post("/apps/:app/charts/:uid/links/:link/revoke", Member, charts.Revoke),

		get("/apps/:app/chat", Member, chat.List),
		post("/apps/:app/chat", Member, chat.Start),
		get("/apps/:app/chat/:uid", Member, chat.Conversation),
		post("/apps/:app/chat/:uid", Member, chat.Send),
		post("/apps/:app/chat/:uid/stop", Member, chat.Stop),
	}
}

func (s *Server) adminRoutes() []Route {
	h := admin.Handler{Pages: s.pages}
	routes := []Route{
		post("/apps", Admin, h.CreateApp),
		get("/apps/:app/file", Admin, h.AppFile),
		get("/apps/:app/settings", Admin, h.AppSettings),
		post("/apps/:app/settings", Admin, h.SaveApp),
		post("/apps/:app/settings/delete", Admin, h.DeleteApp),

		post("/apps/:app/tables", Admin, h.CreateTable),
		get("/apps/:app/tables/:table/design", Admin, h.Design),
		post("/apps/:app/tables/:table/design", Admin, h.SaveTable),
		post("/apps/:app/tables/:table/design/drop", Admin, h.DropTable),
		get("/apps/:app/attach", Admin, h.AttachPage),
		post("/apps/:app/attach", Admin, h.Attach),
		post("/apps/:app/tables/:table/design/source", Admin, h.SaveSource),
		post("/apps/:app/tables/:table/design/accept", Admin, h.Accept),
		post("/apps/:app/tables/:table/design/detach", Admin, h.Detach),
		post("/apps/:app/tables/:table/columns", Admin, h.AddColumn),
		get("/apps/:app/tables/:table/columns/:column", Admin, h.Column),
		post("/apps/:app/tables/:table/columns/:column", Admin, h.SaveColumn),
		post("/apps/:app/tables/:table/columns/:column/drop", Admin, h.DropColumn),

		get("/apps/:app/roles", Admin, h.Roles),
		get("/apps/:app/roles/:role", Admin, h.Role),
		post("/apps/:app/roles/:role", Admin, h.SaveRole),
		post("/apps/:app/roles/:role/drop", Admin, h.DropRole),

		get("/apps/:app/agents", Admin, h.Agents),
		post("/apps/:app/agents", Admin, h.CreateAgent),
		get("/apps/:app/agents/:agent", Admin, h.Agent),
		post("/apps/:app/agents/:agent", Admin, h.SaveAgent),
		post("/apps/:app/agents/:agent/pause", Admin, h.PauseAgent),
		post("/apps/:app/agents/:agent/drop", Admin, h.DropAgent),
		post("/apps/:app/agents/:agent/budgets", Admin, h.SetBudget),
		post("/apps/:app/agents/:agent/budgets/drop", Admin, h.DropBudget),
		get("/apps/:app/agents/:agent/rewind", Admin, h.RewindPage),
		post("/apps/:app/agents/:agent/rewind", Admin, h.StartRewind),
		get("/apps/:app/agents/:agent/rewind/:uid", Admin, h.RewindReport),
		post("/apps/:app/agents/:agent/keys", Admin, h.CreateKey),
		post("/apps/:app/agents/:agent/keys/:uid/revoke", Admin, h.RevokeKey),
		get("/apps/:app/agents/:agent/tools/:tool", Admin, h.Tool),
		post("/apps/:app/agents/:agent/tools/:tool", Admin, h.TryTool),
		get("/apps/:app/agents/:agent/connect", Admin, h.Connect),
		post("/apps/:app/agents/:agent/connect", Admin, h.ConnectWithKey),
		get("/apps/:app/agents/:agent/connect/:uid", Admin, h.FirstCall),

		get("/apps/:app/members", Admin, h.Members),
		post("/apps/:app/members", Admin, h.SaveMember),

		get("/apps/:app/endpoints", Admin, h.EndpointList),
		get("/apps/:app/endpoints/:endpoint", Admin, h.Endpoint),
		post("/apps/:app/endpoints/:endpoint", Admin, h.SaveEndpoint),
		post("/apps/:app/endpoints/:endpoint/drop", Admin, h.DropEndpoint),

		get("/apps/:app/tool-servers", Admin, h.Bindings),
		post("/apps/:app/tool-servers", Admin, h.Bind),
		get("/apps/:app/tool-servers/:server", Admin, h.Review),
		post("/apps/:app/tool-servers/:server", Admin, h.SaveLevels),
		post("/apps/:app/tool-servers/:server/unbind", Admin, h.Unbind),
		get("/settings/tool-servers", Admin, h.ServerList),
		get("/settings/tool-servers/:server", Admin, h.Server),
		post("/settings/tool-servers/:server", Admin, h.SaveServer),
		post("/settings/tool-servers/:server/discover", Admin, h.DiscoverTools),
		post("/settings/tool-servers/:server/accept", Admin, h.AcceptTool),
		post("/settings/tool-servers/:server/remove", Admin, h.RemoveServer),

		get("/settings/people", Admin, h.People),
		post("/settings/people", Admin, h.Invite),
		get("/settings/people/:person", Admin, h.Person),
		post("/settings/people/:person/link", Admin, h.NewLink),
		post("/settings/people/:person/admin", Admin, h.SetAdmin),
		post("/settings/people/:person/disable", Admin, h.Disable),
		post("/settings/people/:person/enable", Admin, h.Enable),
		post("/settings/people/:person/unbind", Admin, h.UnbindPerson),
		post("/settings/people/:person/tokens/:uid/revoke", Admin, h.RevokeToken),

		get("/settings/history", Admin, h.History),
		post("/settings/history", Admin, h.SaveRetention),
		post("/settings/history/verify", Admin, h.VerifyLog),
		get("/settings/secrets", Admin, h.SecretList),
		post("/settings/secrets", Admin, h.SetSecret),
		post("/settings/secrets/:name/remove", Admin, h.RemoveSecret),
		get("/settings/model", Admin, h.ModelPage),
		post("/settings/model", Admin, h.SaveModel),
	}
	// An import goes into an app, or makes one.
	for _, path := range []string{"/apps/:app/import", "/settings/import"} {
		routes = append(routes,
			get(path, Admin, h.UploadPage),
			Route{Method: http.MethodPost, Path: path, Guard: Admin, Handle: h.Upload, MaxBody: uploads.MaxSize + 64<<10}, // with the form around the file
			get(path+"/:uid", Admin, h.ImportPage),
			post(path+"/:uid", Admin, h.Import),
		)
	}
	return routes
}
