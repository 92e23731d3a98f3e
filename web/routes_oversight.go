package web

import (
	"remit/handlers/admin/agents"
	"remit/handlers/peopleapi"
	"remit/views/ui"
)

// oversightRoutes are those that stop agents, and that export the log.
func (s *Server) oversightRoutes() []Route {
	api, buttons := peopleapi.Pauses{Apps: s.Apps}, agents.Pauses{Pages: s.pages, Apps: s.Apps}
	log := s.peopleapiHandler()
	return []Route{
		get("/api/apps/:app/log", Token, log.ExportLog),
		get("/apps/:app/log/export", Member, log.DownloadLog),
		post("/api/apps/:app/pause", Token, api.Pause),
		post("/api/apps/:app/resume", Token, api.Resume),
		post("/api/apps/:app/agents/:agent/pause", Token, api.Pause),
		post("/api/apps/:app/agents/:agent/resume", Token, api.Resume),
		post(ui.PauseAllPath, Admin, buttons.PauseAll),
		post(ui.ResumeAllPath, Admin, buttons.ResumeAll),
		post("/apps/:app/pause", Admin, buttons.App),
		post("/apps/:app/agents/:agent/pause", Admin, buttons.Agent),
	}
}
