package ui

import (
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

// Place is a page that the frame leads to.
type Place struct {
	Label, Path string
	// About is for the search, which finds the page by these words too.
	About string
}

// Entry is a line of the sidebar. It opens the first of its places, and the others are tabs beside that.
type Entry struct {
	Label, Icon string
	Count       int
	Places      []Place
}

func single(label, icon, path, about string, count int) Entry {
	return Entry{label, icon, count, []Place{{label, path, about}}}
}

// Addresses that the frame knows.
const (
	SearchPath        = "/search"
	inboxPath         = "/autopilot"
	notificationsPath = "/autopilot/notifications"
)

// autopilotEntries are about what agents do, in all of a person's apps.
func autopilotEntries(counts Counts) []Entry {
	return []Entry{
		single("Inbox", "inbox", inboxPath, "Held calls to approve or skip, questions and tasks", counts.Waiting),
		single("Notifications", "bell", notificationsPath, "What agents have told you", counts.Unread),
		single("Outbox", "send", "/autopilot/outbox", "Emails and other messages, and whether they arrived", 0),
		{Label: "Log", Icon: "scroll-text", Places: []Place{
			{"Every call", "/autopilot/log", "The log: who did what, and when"},
			{"Ran unattended", "/autopilot/activity", "Activity that nobody approved, with undo"},
		}},
		single("Overview", "chart-column", "/autopilot/overview", "Trends in outcomes, approval rates and budgets", 0),
	}
}

// workEntries are those of an app that its members use.
func workEntries(v *policy.Access) []Entry {
	entries := []Entry{
		single("Home", "house", AppPath(v.App), "What waits and what has happened in the app", 0),
		single("Tables", "table-2", AppPath(v.App, "tables"), "The app's data", len(OpenTables(v))),
	}
	if len(v.Tables(catalog.List)) > 0 {
		entries = append(entries, single("Charts", "chart-pie", AppPath(v.App, "charts"), "Saved charts and their public links", 0))
	}
	if len(ChatAgents(v)) > 0 {
		entries = append(entries, single("Chat", "message-square", AppPath(v.App, "chat"), "Conversations with agents", 0))
	}
	if len(v.App.Rules) > 0 && !v.Admin() {
		entries = append(entries, Entry{Label: "Stand-in", Icon: "user-round-check", Places: []Place{standIn(v.App)}})
	}
	return entries
}

func standIn(app *catalog.App) Place {
	return Place{"Stand-in", AppPath(app, "stand-in"), "Who decides in your place while you are away"}
}

// buildEntries are those of an app that only admins have.
func buildEntries(v *policy.Access) []Entry {
	if !v.Admin() {
		return nil
	}
	app := v.App
	oversight := []Place{
		{"Rules", AppPath(app, "rules"), "Who must agree to what"},
		{"Graduations", AppPath(app, "graduations"), "What may run unattended, and barred recipients"},
	}
	if len(app.Rules) > 0 {
		oversight = append(oversight, standIn(app))
	}
	return []Entry{
		single("Agents", "bot", AppPath(app, "agents"), "Keys, budgets, toolboxes, rewind, and how to connect a client", len(app.Agents)),
		single("Playbooks", "workflow", AppPath(app, "playbooks"), "Steps that run on a schedule, a change, a webhook or a button", len(app.Playbooks)),
		{Label: "Access", Icon: "shield", Places: []Place{
			{"Roles", AppPath(app, "roles"), "Grants, permissions, row limits and hidden columns"},
			{"Who can do what", AppPath(app, "access"), "Who can see or change a table or a column"},
			{"Members", AppPath(app, "members"), "People's roles in the app"},
		}},
		{Label: "Approval rules", Icon: "scale", Places: oversight},
		{Label: "Integrations", Icon: "plug", Places: []Place{
			{"Endpoints", AppPath(app, "endpoints"), "Scripts and forwards that agents call as tools"},
			{"Tool servers", AppPath(app, "tool-servers"), "The MCP servers whose tools the app may grant"},
			{"Webhooks", AppPath(app, "webhooks"), "Where the app's events are sent"},
		}},
		single("App settings", "wrench", AppPath(app, "settings"), "Name, time zone, app file and deletion", 0),
	}
}

// ownEntries are those of the installation and of the person.
func ownEntries(f *Frame) (entries []Entry) {
	if f.Person.Admin {
		entries = append(entries, Entry{Label: "Settings", Icon: "settings", Places: []Place{
			{"People", "/settings/people", "Invite and disable users, and make admins"},
			{"Sources", SourcesPath, "Other databases whose tables apps attach"},
			{"Tool servers", ToolServersPath, "Connect an MCP server"},
			{"Secrets", "/settings/secrets", "API keys and passwords, stored encrypted"},
			{"Providers", "/settings/providers", "Email, Slack and SMS"},
			{"Model", "/settings/model", "The language model for chats and analysis"},
			{"Seals and retention", "/settings/history", "Verify the log, and choose how long its history is kept"},
		}})
	}
	return append(entries, Entry{Label: "Your account", Icon: "user", Places: []Place{
		{"Your account", "/settings/account", "Password, API tokens, notices and deciding from Slack"},
		{"Connections", ConnectionsPath, "Clients that have connected by OAuth"},
	}})
}

func placesOf(entries ...[]Entry) (places []Place) {
	for _, entry := range slices.Concat(entries...) {
		places = append(places, entry.Places...)
	}
	return places
}

// Places lists the pages outside any app that the person may open.
func (f *Frame) Places() []Place {
	places := placesOf(autopilotEntries(f.Counts), ownEntries(f))
	if f.Person.Admin {
		return append(places, Place{"Apps", "/apps", "Make a new app from a spreadsheet, a database or nothing"})
	}
	return places
}

// AppPlaces lists the pages of an app that a person may open.
func AppPlaces(v *policy.Access) []Place {
	return append(placesOf(workEntries(v), buildEntries(v)), tablePlaces(v)...)
}

// tablePlaces are reached from the list of tables.
func tablePlaces(v *policy.Access) []Place {
	if !v.Admin() {
		return nil
	}
	return []Place{
		{"Import", AppPath(v.App, "import"), "Upload a CSV or XLSX spreadsheet"},
		{"Attach tables", AppPath(v.App, "attach"), "Govern tables that a database already has"},
	}
}

// TablePath is the first page of a table that the person may open, or "".
func TablePath(view *policy.View) string {
	switch app := view.Access.App; {
	case view.May(catalog.List):
		return AppPath(app, "tables", view.Table.Name)
	case view.Access.Admin():
		return AppPath(app, "tables", view.Table.Name, "design")
	case view.May(catalog.Create):
		return AppPath(app, "tables", view.Table.Name, "new")
	}
	return ""
}

// OpenTables lists the tables that have such a page.
func OpenTables(v *policy.Access) (views []*policy.View) {
	for _, table := range v.App.Tables {
		if view := v.View(table); v.Admin() || view.May(catalog.List) || view.May(catalog.Create) {
			views = append(views, view)
		}
	}
	return views
}
