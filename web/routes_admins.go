package web

import (
	"net/http"

	"remit/handlers/admin"
	"remit/internal/work/uploads"
)

func (s *Server) adminRoutes() []Route {
	h := admin.Handler{Pages: s.pages}
	routes := []Route{
		s.making("/apps", Admin, h.CreateApp),
		get("/apps/:app/file", Admin, h.AppFile),
		get("/apps/:app/settings", Admin, h.AppSettings),
		post("/apps/:app/settings", Admin, h.SaveApp),
		post("/apps/:app/settings/delete", Admin, h.DeleteApp),

		s.making("/apps/:app/tables", Admin, h.CreateTable),
		get("/apps/:app/tables/:table/design", Admin, h.Design),
		post("/apps/:app/tables/:table/design", Admin, h.SaveTable),
		post("/apps/:app/tables/:table/design/drop", Admin, h.DropTable),
		get("/apps/:app/attach", Admin, h.AttachPage),
		post("/apps/:app/attach", Admin, h.Attach),
		post("/apps/:app/tables/:table/design/source", Admin, h.SaveSource),
		post("/apps/:app/tables/:table/design/accept", Admin, h.Accept),
		post("/apps/:app/tables/:table/design/detach", Admin, h.Detach),
		s.making("/apps/:app/tables/:table/columns", Admin, h.AddColumn),
		get("/apps/:app/tables/:table/columns/:column", Admin, h.Column),
		post("/apps/:app/tables/:table/columns/:column", Admin, h.SaveColumn),
		post("/apps/:app/tables/:table/columns/:column/drop", Admin, h.DropColumn),

		get("/apps/:app/roles", Admin, h.Roles),
		get("/apps/:app/roles/:role", Admin, h.Role),
		s.making("/apps/:app/roles/:role", Admin, h.SaveRole),
		post("/apps/:app/roles/:role/drop", Admin, h.DropRole),

		get("/apps/:app/agents", Admin, h.Agents),
		s.making("/apps/:app/agents", Admin, h.CreateAgent),
		get("/apps/:app/agents/:agent", Admin, h.Agent),
		post("/apps/:app/agents/:agent", Admin, h.SaveAgent),
		post("/apps/:app/agents/:agent/pause", Admin, h.PauseAgent),
		post("/apps/:app/agents/:agent/drop", Admin, h.DropAgent),
		post("/apps/:app/agents/:agent/budgets", Admin, h.SetBudget),
		post("/apps/:app/agents/:agent/budgets/drop", Admin, h.DropBudget),
		get("/apps/:app/agents/:agent/rewind", Admin, h.RewindPage),
		s.making("/apps/:app/agents/:agent/rewind", Admin, h.StartRewind),
		get("/apps/:app/agents/:agent/rewind/:uid", Admin, h.RewindReport),
		s.making("/apps/:app/agents/:agent/keys", Admin, h.CreateKey),
		post("/apps/:app/agents/:agent/keys/:uid/revoke", Admin, h.RevokeKey),
		get("/apps/:app/agents/:agent/tools/:tool", Admin, h.Tool),
		s.making("/apps/:app/agents/:agent/tools/:tool", Admin, h.TryTool),
		get("/apps/:app/agents/:agent/connect", Admin, h.Connect),
		s.making("/apps/:app/agents/:agent/connect", Admin, h.ConnectWithKey),
		get("/apps/:app/agents/:agent/connect/:uid", Admin, h.FirstCall),

		get("/apps/:app/members", Admin, h.Members),
		s.making("/apps/:app/members", Admin, h.SaveMember),

		get("/apps/:app/endpoints", Admin, h.EndpointList),
		get("/apps/:app/endpoints/:endpoint", Admin, h.Endpoint),
		s.making("/apps/:app/endpoints/:endpoint", Admin, h.SaveEndpoint),
		post("/apps/:app/endpoints/:endpoint/drop", Admin, h.DropEndpoint),

		get("/apps/:app/tool-servers", Admin, h.Bindings),
		post("/apps/:app/tool-servers", Admin, h.Bind),
		get("/apps/:app/tool-servers/:server", Admin, h.Review),
		post("/apps/:app/tool-servers/:server", Admin, h.SaveLevels),
		post("/apps/:app/tool-servers/:server/unbind", Admin, h.Unbind),
		get("/settings/tool-servers", Admin, h.ServerList),
		get("/settings/tool-servers/:server", Admin, h.Server),
		s.making("/settings/tool-servers/:server", Admin, h.SaveServer),
		post("/settings/tool-servers/:server/discover", Admin, h.DiscoverTools),
		post("/settings/tool-servers/:server/accept", Admin, h.AcceptTool),
		post("/settings/tool-servers/:server/remove", Admin, h.RemoveServer),

		get("/settings/people", Admin, h.People),
		s.making("/settings/people", Admin, h.Invite),
		get("/settings/people/:person", Admin, h.Person),
		s.making("/settings/people/:person/link", Admin, h.NewLink),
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
			s.making(path+"/:uid", Admin, h.Import),
		)
	}
	return routes
}
