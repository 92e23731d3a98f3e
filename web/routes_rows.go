package web

// rowRoutes are those about several rows at once, about deleted ones, and about linking a column.
func (s *Server) rowRoutes() []Route {
	rows, app := s.dataHandler(), s.designHandler()
	return []Route{
		get("/autopilot/actions/:uid/undo", SignedIn, s.autopilotHandler().UndoPage),

		get("/apps/:app/tables/:table/deleted", Member, rows.Deleted),
		post("/apps/:app/tables/:table/selected/edit", Member, rows.SelectedForm),
		post("/apps/:app/tables/:table/selected/update", Member, rows.UpdateSelected),
		post("/apps/:app/tables/:table/selected/delete", Member, rows.DeleteSelected),

		get("/apps/:app/tables/:table/columns/:column/link", Admin, app.LinkPage),
		s.postOnce("/apps/:app/tables/:table/columns/:column/link", Admin, app.Link),
		s.postOnce("/apps/:app/tables/:table/columns/:column/link/add", Admin, app.AddMissing),
	}
}
