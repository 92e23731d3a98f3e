package web

// playbookRoutes are those of playbooks, and of what they send and ask.
func (s *Server) playbookRoutes() []Route {
	api := s.peopleapiHandler()
	inbox := s.autopilotHandler()
	playbook := s.playbooksHandler()
	setting := s.settingsHandler()
	return []Route{
		post("/:app/hooks/:playbook", Anyone, api.Webhook),

		get("/autopilot/bulk", SignedIn, inbox.BulkPage),
		post("/autopilot/bulk", SignedIn, inbox.Bulk),
		get("/autopilot/outbox", SignedIn, inbox.Outbox),
		get("/autopilot/notifications", SignedIn, inbox.Notifications),
		post("/autopilot/notifications", SignedIn, inbox.MarkRead),
		post("/autopilot/actions/:uid/answer", SignedIn, inbox.Answer),
		post("/autopilot/actions/:uid/choose", SignedIn, inbox.Choose),
		post("/settings/account/notices", SignedIn, s.accountHandler().ChooseNotices),
		post("/settings/account/slack", SignedIn, s.accountHandler().ChooseSlack),
		post("/apps/:app/tasks/:uid/finish", Member, inbox.FinishTask),
		s.postOnce("/apps/:app/playbooks/:playbook/run", Member, inbox.StartPlaybook),
		get("/apps/:app/runs/:uid", Member, inbox.RunPage),

		get("/apps/:app/playbooks", Admin, playbook.PlaybookList),
		get("/apps/:app/playbooks/:playbook", Admin, playbook.Playbook),
		s.postOnce("/apps/:app/playbooks/:playbook", Admin, playbook.SavePlaybook),
		post("/apps/:app/playbooks/:playbook/pause", Admin, playbook.PausePlaybook),
		post("/apps/:app/playbooks/:playbook/drop", Admin, playbook.DropPlaybook),
		post("/apps/:app/templates", Admin, playbook.SaveTemplate),
		get("/apps/:app/graduations", Admin, playbook.GraduationList),
		s.postOnce("/apps/:app/graduations", Admin, playbook.Graduate),
		post("/apps/:app/graduations/remove", Admin, playbook.RemoveGraduation),
		post("/apps/:app/graduations/resume", Admin, playbook.Unsuspend),
		post("/apps/:app/outbound", Admin, playbook.SaveOutbound),
		get("/settings/providers", Admin, setting.ProviderList),
		s.postOnce("/settings/providers/:provider", Admin, setting.SaveProvider),
	}
}
