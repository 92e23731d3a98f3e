package web

import (
	"net/http"

	"remit/internal/work/uploads"
)

func (s *Server) adminRoutes() []Route {
	app := s.designHandler()
	agent := s.agentsHandler()
	person := s.peopleHandler()
	tool := s.toolingHandler()
	setting := s.settingsHandler()
	hook := s.webhooksHandler()
	routes := []Route{
		s.postOnce("/apps", Admin, app.CreateApp),
		get("/apps/:app/file", Admin, app.AppFile),
		get("/apps/:app/settings", Admin, app.AppSettings),
		post("/apps/:app/settings", Admin, app.SaveApp),
		post("/apps/:app/settings/delete", Admin, app.DeleteApp),

		s.postOnce("/apps/:app/tables", Admin, app.CreateTable),
		get("/apps/:app/tables/:table/design", Admin, app.Design),
		post("/apps/:app/tables/:table/design", Admin, app.SaveTable),
		post("/apps/:app/tables/:table/design/labels", Admin, app.SaveLabels),
		post("/apps/:app/tables/:table/design/labels/suggested", Admin, app.AddSuggestedLabels),
		post("/apps/:app/tables/:table/design/drop", Admin, app.DropTable),
		get("/apps/:app/attach", Admin, app.AttachPage),
		post("/apps/:app/attach", Admin, app.Attach),
		post("/apps/:app/attach/detach", Admin, app.DetachSource),
		post("/apps/:app/tables/:table/design/source", Admin, app.SaveSource),
		post("/apps/:app/tables/:table/design/accept", Admin, app.Accept),
		post("/apps/:app/tables/:table/design/detach", Admin, app.Detach),
		s.postOnce("/apps/:app/tables/:table/columns", Admin, app.AddColumn),
		get("/apps/:app/tables/:table/columns/:column", Admin, app.Column),
		post("/apps/:app/tables/:table/columns/:column", Admin, app.SaveColumn),
		post("/apps/:app/tables/:table/columns/:column/drop", Admin, app.DropColumn),

		get("/apps/:app/access", Admin, agent.Access),
		get("/apps/:app/roles", Admin, agent.Roles),
		get("/apps/:app/roles/:role", Admin, agent.Role),
		s.postOnce("/apps/:app/roles/:role", Admin, agent.SaveRole),
		post("/apps/:app/roles/:role/drop", Admin, agent.DropRole),

		get("/apps/:app/agents", Admin, agent.Agents),
		s.postOnce("/apps/:app/agents", Admin, agent.CreateAgent),
		get("/apps/:app/agents/:agent", Admin, agent.Agent),
		post("/apps/:app/agents/:agent", Admin, agent.SaveAgent),
		post("/apps/:app/agents/:agent/drop", Admin, agent.DropAgent),
		post("/apps/:app/agents/:agent/budgets", Admin, agent.SetBudget),
		post("/apps/:app/agents/:agent/budgets/drop", Admin, agent.DropBudget),
		get("/apps/:app/agents/:agent/rewind", Admin, agent.RewindPage),
		s.postOnce("/apps/:app/agents/:agent/rewind", Admin, agent.StartRewind),
		get("/apps/:app/agents/:agent/rewind/:uid", Admin, agent.RewindReport),
		s.postOnce("/apps/:app/agents/:agent/keys", Admin, agent.CreateKey),
		post("/apps/:app/agents/:agent/keys/:uid/revoke", Admin, agent.RevokeKey),
		get("/apps/:app/agents/:agent/tools/:tool", Admin, agent.Tool),
		s.postOnce("/apps/:app/agents/:agent/tools/:tool", Admin, agent.TryTool),
		get("/apps/:app/agents/:agent/connect", Admin, agent.Connect),
		s.postOnce("/apps/:app/agents/:agent/connect", Admin, agent.ConnectWithKey),
		get("/apps/:app/agents/:agent/connect/:uid", Admin, agent.FirstCall),

		get("/apps/:app/members", Admin, person.Members),
		s.postOnce("/apps/:app/members", Admin, person.SaveMember),

		get("/apps/:app/endpoints", Admin, tool.EndpointList),
		get("/apps/:app/endpoints/:endpoint", Admin, tool.Endpoint),
		s.postOnce("/apps/:app/endpoints/:endpoint", Admin, tool.SaveEndpoint),
		post("/apps/:app/endpoints/:endpoint/drop", Admin, tool.DropEndpoint),

		get("/apps/:app/webhooks", Admin, hook.List),
		s.postOnce("/apps/:app/webhooks", Admin, hook.Add),
		post("/apps/:app/webhooks/:webhook/retry", Admin, hook.Retry),
		post("/apps/:app/webhooks/:webhook/remove", Admin, hook.Remove),

		get("/apps/:app/tool-servers", Admin, tool.Bindings),
		post("/apps/:app/tool-servers", Admin, tool.Bind),
		get("/apps/:app/tool-servers/:server", Admin, tool.Review),
		post("/apps/:app/tool-servers/:server", Admin, tool.SaveLevels),
		post("/apps/:app/tool-servers/:server/unbind", Admin, tool.Unbind),
		get("/settings/tool-servers", Admin, tool.ServerList),
		get("/settings/tool-servers/:server", Admin, tool.Server),
		s.postOnce("/settings/tool-servers/:server", Admin, tool.SaveServer),
		post("/settings/tool-servers/:server/discover", Admin, tool.DiscoverTools),
		post("/settings/tool-servers/:server/accept", Admin, tool.AcceptTool),
		post("/settings/tool-servers/:server/sign-in", Admin, tool.BeginSignIn),
		get("/settings/tool-servers/:server/signed-in", Admin, tool.FinishSignIn),
		post("/settings/tool-servers/:server/sign-out", Admin, tool.SignOut),
		post("/settings/tool-servers/:server/remove", Admin, tool.RemoveServer),

		get("/settings/sources", Admin, app.SourceList),
		s.postOnce("/settings/sources", Admin, app.AddSource),
		get("/settings/sources/:source", Admin, app.SourcePage),
		post("/settings/sources/:source", Admin, app.ChangeSource),
		post("/settings/sources/:source/attach", Admin, app.AttachFromSource),
		post("/settings/sources/:source/remove", Admin, app.RemoveSource),

		get("/settings/people", Admin, person.People),
		s.postOnce("/settings/people", Admin, person.Invite),
		get("/settings/people/:person", Admin, person.Person),
		s.postOnce("/settings/people/:person/link", Admin, person.NewLink),
		post("/settings/people/:person/admin", Admin, person.SetAdmin),
		post("/settings/people/:person/disable", Admin, person.Disable),
		post("/settings/people/:person/enable", Admin, person.Enable),
		post("/settings/people/:person/unbind", Admin, person.UnbindPerson),
		post("/settings/people/:person/tokens/:uid/revoke", Admin, person.RevokeToken),

		get("/settings/history", Admin, setting.History),
		post("/settings/history", Admin, setting.SaveRetention),
		post("/settings/history/verify", Admin, setting.VerifyLog),
		get("/settings/secrets", Admin, setting.SecretList),
		post("/settings/secrets", Admin, setting.SetSecret),
		post("/settings/secrets/:name/remove", Admin, setting.RemoveSecret),
		get("/settings/model", Admin, setting.ModelPage),
		post("/settings/model", Admin, setting.SaveModel),
	}
	// An import goes into an app, or makes one.
	for _, path := range []string{"/apps/:app/import", "/settings/import"} {
		routes = append(routes,
			get(path, Admin, app.UploadPage),
			Route{Method: http.MethodPost, Path: path, Guard: Admin, Handle: app.Upload, MaxBody: uploads.MaxSize + 64<<10}, // with the form around the file
			get(path+"/:uid", Admin, app.ImportPage),
			s.postOnce(path+"/:uid", Admin, app.Import),
		)
	}
	return routes
}
