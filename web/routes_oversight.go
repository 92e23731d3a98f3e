package web

import (
	"remit/handlers/admin/agents"
	"remit/views/ui"
)

// oversightRoutes are those that stop agents, and that export the log.
func (s *Server) oversightRoutes() []Route {
	buttons := agents.Pauses{Pages: s.pages, Apps: s.Apps}
	log := s.peopleapiHandler()
	return []Route{
		get("/apps/:app/log/export", Member, log.DownloadLog),
		post(ui.PauseAllPath, Admin, buttons.PauseAll),
		post(ui.ResumeAllPath, Admin, buttons.ResumeAll),
		post("/apps/:app/pause", Admin, buttons.App),
		post("/apps/:app/agents/:agent/pause", Admin, buttons.Agent),
	}
}
