package web

import (
	"net/http"

	"remit/handlers/consent"
	"remit/internal/work/oauth"
)

func (s *Server) programRoutes() []Route {
	agents := s.agentapiHandler()
	people := s.peopleapiHandler()
	overMCP := s.mcpHandler()
	routes := []Route{
		get("/healthz", Anyone, healthy),
		get("/readyz", Anyone, s.ready),
		{Method: http.MethodHead, Path: "/healthz", Guard: Anyone, Handle: healthy},
		{Method: http.MethodHead, Path: "/readyz", Guard: Anyone, Handle: s.ready},
		get("/static/:file", Anyone, staticFile),

		get("/api/openapi.json", Token, people.OpenAPI),
		post("/:app/endpoints/:name", AgentOrToken, agents.Endpoint),
		post("/endpoints/:name", Agent, agents.Endpoint),
		post("/:app/hooks/:playbook", Anyone, people.Webhook),
		get("/apps/:app/log/export", Member, people.DownloadLog),
	}
	for _, route := range people.Routes() {
		routes = append(routes, Route{Method: route.Method, Path: route.Path, Guard: Token, Handle: route.Handle})
	}
	// A key names its app, so an agent may leave that out.
	for _, app := range []string{"/:app", ""} {
		routes = append(routes,
			get(app+"/agent/tools", Agent, agents.Tools),
			get(app+"/agent/tools/:name", Agent, agents.Tool),
			post(app+"/agent/tools/:name", Agent, agents.Call),
			get(app+"/agent/actions", Agent, agents.Actions),
			get(app+"/agent/actions/:uid", Agent, agents.Action),
			Route{Method: http.MethodDelete, Path: app + "/agent/actions/:uid", Guard: Agent, Handle: agents.Cancel},
			post(app+"/agent/keys", Agent, agents.MakeKey),
			Route{Method: http.MethodDelete, Path: app + "/agent/keys/current", Guard: Agent, Handle: agents.EndKey},
			post(app+"/agent/messages", Agent, agents.Message),
			get(app+"/agent/messages/:uid", Agent, agents.Conversation),
			get(app+"/agent/openapi.json", Agent, agents.OpenAPI),
		)
		for _, path := range []string{app + "/mcp", app + "/mcp/"} {
			routes = append(routes, post(path, AgentOrConnection, overMCP.Serve), get(path, AgentOrConnection, overMCP.Listen))
		}
	}
	return routes
}

func (s *Server) oauthRoutes() []Route {
	h := s.consentHandler()
	return []Route{
		get(consent.ResourcePath, Anyone, h.Resource),
		get(consent.ResourcePath+"/mcp", Anyone, h.Resource),
		get(consent.ResourcePath+"/mcp/", Anyone, h.Resource),
		get(consent.ResourcePath+"/:slug/mcp", Anyone, h.Resource),
		get(consent.ResourcePath+"/:slug/mcp/", Anyone, h.Resource),
		get(consent.ServerPath, Anyone, h.Server),
		{Method: http.MethodPost, Path: consent.RegisterPath, Guard: Anyone, Handle: h.Register, MaxBody: oauth.MaxMetadata},
		post(consent.TokenPath, Anyone, h.Token),
		get(consent.AuthorizePath, SignedIn, h.Ask),
		post(consent.AuthorizePath, SignedIn, h.Answer),
		get("/settings/account/connections", SignedIn, h.Connections),
		post("/settings/account/connections/:uid/revoke", SignedIn, h.Revoke),
	}
}
