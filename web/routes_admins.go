package web

import (
	"net/http"
	"slices"

	"remit/handlers/admin/agents"
	"remit/internal/work/uploads"
	"remit/views/ui"
)

// adminRoutes are the pages of the packages below handlers/admin. Each has its own guard, and a few admit members.
func (s *Server) adminRoutes() []Route {
	return slices.Concat(
		s.designRoutes(), s.importRoutes(), s.agentsRoutes(), s.pauseRoutes(), s.peopleRoutes(), s.toolingRoutes(),
		s.playbooksRoutes(), s.rulesRoutes(), s.webhooksRoutes(), s.settingsRoutes(),
	)
}

func (s *Server) designRoutes() []Route {
	h := s.designHandler()
	return []Route{
		get("/apps", SignedIn, h.AppList),
		get("/apps/:app", Member, h.Home),
		get("/apps/:app/tables", Member, h.Tables),

		s.postOnce("/apps", Admin, h.CreateApp),
		get("/apps/:app/file", Admin, h.AppFile),
		get("/apps/:app/settings", Admin, h.AppSettings),
		post("/apps/:app/settings", Admin, h.SaveApp),
		post("/apps/:app/settings/delete", Admin, h.DeleteApp),

		s.postOnce("/apps/:app/tables", Admin, h.CreateTable),
		get("/apps/:app/tables/:table/design", Admin, h.Design),
		post("/apps/:app/tables/:table/design", Admin, h.SaveTable),
		post("/apps/:app/tables/:table/design/labels", Admin, h.SaveLabels),
		post("/apps/:app/tables/:table/design/labels/suggested", Admin, h.AddSuggestedLabels),
		post("/apps/:app/tables/:table/design/drop", Admin, h.DropTable),
		get("/apps/:app/attach", Admin, h.AttachPage),
		post("/apps/:app/attach", Admin, h.Attach),
		post("/apps/:app/attach/detach", Admin, h.DetachSource),
		post("/apps/:app/tables/:table/design/source", Admin, h.SaveSource),
		post("/apps/:app/tables/:table/design/accept", Admin, h.Accept),
		post("/apps/:app/tables/:table/design/detach", Admin, h.Detach),
		s.postOnce("/apps/:app/tables/:table/columns", Admin, h.AddColumn),
		get("/apps/:app/tables/:table/columns/:column", Admin, h.Column),
		post("/apps/:app/tables/:table/columns/:column", Admin, h.SaveColumn),
		post("/apps/:app/tables/:table/columns/:column/drop", Admin, h.DropColumn),

		get("/settings/sources", Admin, h.SourceList),
		s.postOnce("/settings/sources", Admin, h.AddSource),
		get("/settings/sources/:source", Admin, h.SourcePage),
		post("/settings/sources/:source", Admin, h.ChangeSource),
		post("/settings/sources/:source/attach", Admin, h.AttachFromSource),
		post("/settings/sources/:source/remove", Admin, h.RemoveSource),

		get("/apps/:app/tables/:table/columns/:column/link", Admin, h.LinkPage),
		s.postOnce("/apps/:app/tables/:table/columns/:column/link", Admin, h.Link),
		s.postOnce("/apps/:app/tables/:table/columns/:column/link/add", Admin, h.AddMissing),
	}
}

// importRoutes come twice, since an import goes into an app or makes one.
func (s *Server) importRoutes() (routes []Route) {
	h := s.designHandler()
	for _, path := range []string{"/apps/:app/import", "/settings/import"} {
		routes = append(routes,
			get(path, Admin, h.UploadPage),
			Route{Method: http.MethodPost, Path: path, Guard: Admin, Handle: h.Upload, MaxBody: uploads.MaxSize + 64<<10}, // with the form around the file
			get(path+"/:uid", Admin, h.ImportPage),
			s.postOnce(path+"/:uid", Admin, h.Import),
		)
	}
	return routes
}

func (s *Server) agentsRoutes() []Route {
	h := s.agentsHandler()
	return []Route{
		get("/apps/:app/access", Admin, h.Access),
		get("/apps/:app/roles", Admin, h.Roles),
		get("/apps/:app/roles/:role", Admin, h.Role),
		s.postOnce("/apps/:app/roles/:role", Admin, h.SaveRole),
		post("/apps/:app/roles/:role/drop", Admin, h.DropRole),

		get("/apps/:app/agents", Admin, h.Agents),
		s.postOnce("/apps/:app/agents", Admin, h.CreateAgent),
		get("/apps/:app/agents/:agent", Admin, h.Agent),
		post("/apps/:app/agents/:agent", Admin, h.SaveAgent),
		post("/apps/:app/agents/:agent/drop", Admin, h.DropAgent),
		post("/apps/:app/agents/:agent/budgets", Admin, h.SetBudget),
		post("/apps/:app/agents/:agent/budgets/drop", Admin, h.DropBudget),
		get("/apps/:app/agents/:agent/rewind", Admin, h.RewindPage),
		s.postOnce("/apps/:app/agents/:agent/rewind", Admin, h.StartRewind),
		get("/apps/:app/agents/:agent/rewind/:uid", Admin, h.RewindReport),
		s.postOnce("/apps/:app/agents/:agent/keys", Admin, h.CreateKey),
		post("/apps/:app/agents/:agent/keys/:uid/revoke", Admin, h.RevokeKey),
		get("/apps/:app/agents/:agent/tools/:tool", Admin, h.Tool),
		s.postOnce("/apps/:app/agents/:agent/tools/:tool", Admin, h.TryTool),
		get("/apps/:app/agents/:agent/connect", Admin, h.Connect),
		s.postOnce("/apps/:app/agents/:agent/connect", Admin, h.ConnectWithKey),
		get("/apps/:app/agents/:agent/connect/:uid", Admin, h.FirstCall),
	}
}

func (s *Server) pauseRoutes() []Route {
	h := agents.Pauses{Pages: s.pages, Apps: s.Apps}
	return []Route{
		post(ui.PauseAllPath, Admin, h.PauseAll),
		post(ui.ResumeAllPath, Admin, h.ResumeAll),
		post("/apps/:app/pause", Admin, h.App),
		post("/apps/:app/agents/:agent/pause", Admin, h.Agent),
	}
}

func (s *Server) peopleRoutes() []Route {
	h := s.peopleHandler()
	return []Route{
		get("/apps/:app/members", Admin, h.Members),
		s.postOnce("/apps/:app/members", Admin, h.SaveMember),

		get("/settings/people", Admin, h.People),
		s.postOnce("/settings/people", Admin, h.Invite),
		get("/settings/people/:person", Admin, h.Person),
		s.postOnce("/settings/people/:person/link", Admin, h.NewLink),
		post("/settings/people/:person/admin", Admin, h.SetAdmin),
		post("/settings/people/:person/disable", Admin, h.Disable),
		post("/settings/people/:person/enable", Admin, h.Enable),
		post("/settings/people/:person/unbind", Admin, h.UnbindPerson),
		post("/settings/people/:person/tokens/:uid/revoke", Admin, h.RevokeToken),
	}
}

func (s *Server) toolingRoutes() []Route {
	h := s.toolingHandler()
	return []Route{
		get("/apps/:app/endpoints", Admin, h.EndpointList),
		get("/apps/:app/endpoints/:endpoint", Admin, h.Endpoint),
		s.postOnce("/apps/:app/endpoints/:endpoint", Admin, h.SaveEndpoint),
		post("/apps/:app/endpoints/:endpoint/drop", Admin, h.DropEndpoint),

		get("/apps/:app/tool-servers", Admin, h.Bindings),
		post("/apps/:app/tool-servers", Admin, h.Bind),
		get("/apps/:app/tool-servers/:server", Admin, h.Review),
		post("/apps/:app/tool-servers/:server", Admin, h.SaveLevels),
		post("/apps/:app/tool-servers/:server/unbind", Admin, h.Unbind),
		get("/settings/tool-servers", Admin, h.ServerList),
		get("/settings/tool-servers/:server", Admin, h.Server),
		s.postOnce("/settings/tool-servers/:server", Admin, h.SaveServer),
		post("/settings/tool-servers/:server/discover", Admin, h.DiscoverTools),
		post("/settings/tool-servers/:server/accept", Admin, h.AcceptTool),
		post("/settings/tool-servers/:server/sign-in", Admin, h.BeginSignIn),
		get("/settings/tool-servers/:server/signed-in", Admin, h.FinishSignIn),
		post("/settings/tool-servers/:server/sign-out", Admin, h.SignOut),
		post("/settings/tool-servers/:server/remove", Admin, h.RemoveServer),
	}
}

func (s *Server) playbooksRoutes() []Route {
	h := s.playbooksHandler()
	return []Route{
		get("/apps/:app/playbooks", Admin, h.PlaybookList),
		get("/apps/:app/playbooks/:playbook", Admin, h.Playbook),
		s.postOnce("/apps/:app/playbooks/:playbook", Admin, h.SavePlaybook),
		post("/apps/:app/playbooks/:playbook/pause", Admin, h.PausePlaybook),
		post("/apps/:app/playbooks/:playbook/drop", Admin, h.DropPlaybook),
		post("/apps/:app/templates", Admin, h.SaveTemplate),
		get("/apps/:app/graduations", Admin, h.GraduationList),
		s.postOnce("/apps/:app/graduations", Admin, h.Graduate),
		post("/apps/:app/graduations/remove", Admin, h.RemoveGraduation),
		post("/apps/:app/graduations/resume", Admin, h.Unsuspend),
		post("/apps/:app/outbound", Admin, h.SaveOutbound),
	}
}

func (s *Server) rulesRoutes() []Route {
	h := s.rulesHandler()
	return []Route{
		get("/apps/:app/rules", Admin, h.List),
		get("/apps/:app/rules/:rule", Admin, h.Rule),
		s.postOnce("/apps/:app/rules/:rule", Admin, h.Save),
		post("/apps/:app/rules/:rule/drop", Admin, h.Drop),
		get("/apps/:app/stand-in", Member, h.StandIn),
		post("/apps/:app/stand-in", Member, h.NameStandIn),
		post("/apps/:app/stand-in/end", Member, h.EndStandIn),
		post("/apps/:app/stand-in/answer", Member, h.AnswerStandIn),
	}
}

func (s *Server) webhooksRoutes() []Route {
	h := s.webhooksHandler()
	return []Route{
		get("/apps/:app/webhooks", Admin, h.List),
		s.postOnce("/apps/:app/webhooks", Admin, h.Add),
		post("/apps/:app/webhooks/:webhook/retry", Admin, h.Retry),
		post("/apps/:app/webhooks/:webhook/remove", Admin, h.Remove),
	}
}

func (s *Server) settingsRoutes() []Route {
	h := s.settingsHandler()
	return []Route{
		get("/settings/history", Admin, h.History),
		post("/settings/history", Admin, h.SaveRetention),
		post("/settings/history/verify", Admin, h.VerifyLog),
		get("/settings/secrets", Admin, h.SecretList),
		post("/settings/secrets", Admin, h.SetSecret),
		post("/settings/secrets/:name/remove", Admin, h.RemoveSecret),
		get("/settings/model", Admin, h.ModelPage),
		post("/settings/model", Admin, h.SaveModel),

		get("/settings/providers", Admin, h.ProviderList),
		s.postOnce("/settings/providers/:provider", Admin, h.SaveProvider),
	}
}
