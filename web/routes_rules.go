package web

// ruleRoutes are those of rules, and of the calls that they hold.
func (s *Server) ruleRoutes() []Route {
	rule := s.rulesHandler()
	return []Route{
		get("/apps/:app/rules", Admin, rule.List),
		get("/apps/:app/rules/:rule", Admin, rule.Rule),
		s.postOnce("/apps/:app/rules/:rule", Admin, rule.Save),
		post("/apps/:app/rules/:rule/drop", Admin, rule.Drop),
		get("/apps/:app/stand-in", Member, rule.StandIn),
		post("/apps/:app/stand-in", Member, rule.NameStandIn),
		post("/apps/:app/stand-in/end", Member, rule.EndStandIn),
		post("/apps/:app/stand-in/answer", Member, rule.AnswerStandIn),
		post("/autopilot/actions/:uid/withdraw", SignedIn, s.autopilotHandler().Withdraw),
	}
}
