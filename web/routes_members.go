package web

import (
	"remit/handlers/page"
	"remit/handlers/search"
	"remit/internal/org/openid"
	"remit/views/ui"
)

func (s *Server) memberRoutes() []Route {
	self := s.accountHandler()
	inbox := s.autopilotHandler()
	app := s.designHandler()
	rows := s.dataHandler()
	charts := s.galleryHandler()
	chat := s.talkHandler()
	return []Route{
		get("/login", Visitor, self.LoginPage),
		post("/login", Visitor, self.Login),
		post(page.SignInAgainPath, Visitor, self.SignInAgain),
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
		get(ui.SearchPath, SignedIn, search.Handler{Pages: s.pages, Browse: s.Browse, Gate: s.Gate}.Search),
		post(page.UnsentPath, SignedIn, self.Unsent),
		get("/settings/account", SignedIn, self.Account),
		post("/settings/account/password", SignedIn, self.ChangePassword),
		s.postOnce("/settings/account/tokens", SignedIn, self.CreateToken),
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

		get("/apps", SignedIn, app.AppList),
		get("/apps/:app", Member, app.Home),
		get("/apps/:app/tables", Member, app.Tables),
		get("/apps/:app/tables/:table", Member, rows.Grid),
		get("/apps/:app/tables/:table/export", Member, rows.Export),
		get("/apps/:app/tables/:table/choices", Member, rows.Choices),
		get("/apps/:app/tables/:table/new", Member, rows.NewRow),
		s.postOnce("/apps/:app/tables/:table/new", Member, rows.CreateRow),
		get("/apps/:app/tables/:table/rows/:uid", Member, rows.Row),
		post("/apps/:app/tables/:table/rows/:uid", Member, rows.UpdateRow),
		post("/apps/:app/tables/:table/rows/:uid/delete", Member, rows.DeleteRow),

		get("/apps/:app/charts", Member, charts.Gallery),
		get("/apps/:app/charts/new", Member, charts.New),
		s.postOnce("/apps/:app/charts/new", Member, charts.Create),
		get("/apps/:app/charts/:uid", Member, charts.Chart),
		get("/apps/:app/charts/:uid/chart.svg", Member, charts.SVG),
		get("/apps/:app/charts/:uid/figures.csv", Member, charts.CSV),
		post("/apps/:app/charts/:uid/delete", Member, charts.Delete),
		s.postOnce("/apps/:app/charts/:uid/links", Member, charts.Share),
		post("/apps/:app/charts/:uid/links/:link/revoke", Member, charts.Revoke),

		get("/apps/:app/chat", Member, chat.List),
		s.postOnce("/apps/:app/chat", Member, chat.Start),
		get("/apps/:app/chat/:uid", Member, chat.Conversation),
		s.postOnce("/apps/:app/chat/:uid", Member, chat.Send),
		post("/apps/:app/chat/:uid/stop", Member, chat.Stop),
	}
}
