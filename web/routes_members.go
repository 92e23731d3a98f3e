package web

import (
	"slices"

	"remit/handlers/page"
	"remit/handlers/search"
	"remit/internal/org/openid"
	"remit/views/ui"
)

// memberRoutes are the pages of the packages that serve everyone.
func (s *Server) memberRoutes() []Route {
	return slices.Concat(s.accountRoutes(), s.searchRoutes(), s.autopilotRoutes(), s.dataRoutes(), s.galleryRoutes(), s.talkRoutes())
}

func (s *Server) accountRoutes() []Route {
	h := s.accountHandler()
	return []Route{
		get("/login", Visitor, h.LoginPage),
		post("/login", Visitor, h.Login),
		post(page.SignInAgainPath, Visitor, h.SignInAgain),
		get(openid.StartPath, Visitor, h.ToProvider),
		get(openid.CallbackPath, Visitor, h.FromProvider),
		post("/logout", Visitor, h.Logout),
		get("/setup/:secret", Visitor, h.LinkPage),
		post("/setup/:secret", Visitor, h.UseLink),
		get("/invite/:secret", Visitor, h.LinkPage),
		post("/invite/:secret", Visitor, h.UseLink),

		get("/", SignedIn, h.Start),
		post(page.UnsentPath, SignedIn, h.Unsent),
		get("/settings/account", SignedIn, h.Account),
		post("/settings/account/password", SignedIn, h.ChangePassword),
		s.postOnce("/settings/account/tokens", SignedIn, h.CreateToken),
		post("/settings/account/tokens/:uid/revoke", SignedIn, h.RevokeToken),

		post("/settings/account/notices", SignedIn, h.ChooseNotices),
		post("/settings/account/slack", SignedIn, h.ChooseSlack),
	}
}

func (s *Server) searchRoutes() []Route {
	h := search.Handler{Pages: s.pages, Browse: s.Browse, Gate: s.Gate}
	return []Route{get(ui.SearchPath, SignedIn, h.Search)}
}

func (s *Server) autopilotRoutes() []Route {
	h := s.autopilotHandler()
	return []Route{
		get("/autopilot", SignedIn, h.Inbox),
		get("/autopilot/overview", SignedIn, h.Overview),
		get("/autopilot/overview/:chart/chart.svg", SignedIn, h.OverviewChart),
		get("/autopilot/count", SignedIn, h.Count),
		get("/autopilot/log", SignedIn, h.LogPage),
		get("/autopilot/activity", SignedIn, h.Activity),
		get("/autopilot/actions/:uid", SignedIn, h.Action),
		get("/autopilot/actions/:uid/edit", SignedIn, h.EditPage),
		post("/autopilot/actions/:uid/edit", SignedIn, h.Edit),
		post("/autopilot/actions/:uid/approve", SignedIn, h.Approve),
		post("/autopilot/actions/:uid/skip", SignedIn, h.Skip),
		post("/autopilot/actions/:uid/undo", SignedIn, h.Undo),

		get("/autopilot/bulk", SignedIn, h.BulkPage),
		post("/autopilot/bulk", SignedIn, h.Bulk),
		get("/autopilot/outbox", SignedIn, h.Outbox),
		get("/autopilot/notifications", SignedIn, h.Notifications),
		post("/autopilot/notifications", SignedIn, h.MarkRead),
		post("/autopilot/actions/:uid/answer", SignedIn, h.Answer),
		post("/autopilot/actions/:uid/choose", SignedIn, h.Choose),
		post("/apps/:app/tasks/:uid/finish", Member, h.FinishTask),
		s.postOnce("/apps/:app/playbooks/:playbook/run", Member, h.StartPlaybook),
		get("/apps/:app/runs/:uid", Member, h.RunPage),

		post("/autopilot/actions/:uid/withdraw", SignedIn, h.Withdraw),

		get("/autopilot/actions/:uid/undo", SignedIn, h.UndoPage),
	}
}

func (s *Server) dataRoutes() []Route {
	h := s.dataHandler()
	return []Route{
		get("/apps/:app/tables/:table", Member, h.Grid),
		get("/apps/:app/tables/:table/export", Member, h.Export),
		get("/apps/:app/tables/:table/choices", Member, h.Choices),
		get("/apps/:app/tables/:table/new", Member, h.NewRow),
		s.postOnce("/apps/:app/tables/:table/new", Member, h.CreateRow),
		get("/apps/:app/tables/:table/rows/:uid", Member, h.Row),
		post("/apps/:app/tables/:table/rows/:uid", Member, h.UpdateRow),
		post("/apps/:app/tables/:table/rows/:uid/delete", Member, h.DeleteRow),

		get("/apps/:app/tables/:table/deleted", Member, h.Deleted),
		post("/apps/:app/tables/:table/selected/edit", Member, h.SelectedForm),
		post("/apps/:app/tables/:table/selected/update", Member, h.UpdateSelected),
		post("/apps/:app/tables/:table/selected/delete", Member, h.DeleteSelected),
	}
}

func (s *Server) galleryRoutes() []Route {
	h := s.galleryHandler()
	return []Route{
		get("/share/:token", Visitor, h.Shared),
		get("/share/:token/chart.svg", Visitor, h.SharedSVG),

		get("/apps/:app/charts", Member, h.Gallery),
		get("/apps/:app/charts/new", Member, h.New),
		s.postOnce("/apps/:app/charts/new", Member, h.Create),
		get("/apps/:app/charts/:uid", Member, h.Chart),
		get("/apps/:app/charts/:uid/chart.svg", Member, h.SVG),
		get("/apps/:app/charts/:uid/figures.csv", Member, h.CSV),
		post("/apps/:app/charts/:uid/delete", Member, h.Delete),
		s.postOnce("/apps/:app/charts/:uid/links", Member, h.Share),
		post("/apps/:app/charts/:uid/links/:link/revoke", Member, h.Revoke),
	}
}

func (s *Server) talkRoutes() []Route {
	h := s.talkHandler()
	return []Route{
		get("/apps/:app/chat", Member, h.List),
		s.postOnce("/apps/:app/chat", Member, h.Start),
		get("/apps/:app/chat/:uid", Member, h.Conversation),
		s.postOnce("/apps/:app/chat/:uid", Member, h.Send),
		post("/apps/:app/chat/:uid/stop", Member, h.Stop),
	}
}
