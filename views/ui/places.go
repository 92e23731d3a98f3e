package ui

import (
	"slices"
	"strings"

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

// Current is the app that the sidebar shows: the page's own, or else the one that the person was last in, or their first.
func (f *Frame) Current() *policy.Access {
	if f.Viewer != nil || len(f.Viewers) == 0 {
		return f.Viewer
	}
	return f.Viewers[max(0, slices.IndexFunc(f.Viewers, func(v *policy.Access) bool { return v.App.Slug == f.LastApp }))]
}

// The most tables and apps that the sidebar lists.
const (
	sidebarTables = 6
	sidebarApps   = 15
)

// navigation is the sidebar's groups, and where in them a page is.
type navigation struct {
	app                         *policy.Access
	autopilot, work, build, own []Entry
	// entry and place are those that the page is at or below, and below is the rest of its path.
	entry Entry
	place Place
	below []string
}

func navigate(f *Frame) navigation {
	n := navigation{app: f.Current(), autopilot: autopilotEntries(f.Counts), own: ownEntries(f)}
	path := f.URL.Path
	if n.app != nil {
		n.work, n.build = workEntries(n.app), buildEntries(n.app)
		if slices.ContainsFunc(tablePlaces(n.app), func(p Place) bool { return under(path, p.Path) }) {
			path = AppPath(n.app.App, "tables")
		}
	}
	for _, entry := range slices.Concat(n.autopilot, n.work, n.build, n.own) {
		for _, place := range entry.Places {
			if under(path, place.Path) && len(place.Path) > len(n.place.Path) {
				n.entry, n.place = entry, place
			}
		}
	}
	if n.entry.Label == "Home" && path != n.place.Path {
		n.entry, n.place = Entry{}, Place{} // all of an app's pages are below its home
	}
	if n.place.Path != "" {
		n.below = strings.FieldsFunc(strings.TrimPrefix(path, n.place.Path), func(r rune) bool { return r == '/' })
	}
	return n
}

func under(path, parent string) bool { return path == parent || strings.HasPrefix(path, parent+"/") }

func (n navigation) link(entry Entry) Link {
	return Link{Label: entry.Label, Path: entry.Places[0].Path, Icon: entry.Icon, Count: entry.Count, Current: entry.Label == n.entry.Label}
}

// tabs are those of the page's entry, on the first page of each of its places.
func (n navigation) tabs() (links []Link) {
	if len(n.entry.Places) < 2 || len(n.below) > 0 {
		return nil
	}
	for _, place := range n.entry.Places {
		links = append(links, Link{Label: place.Label, Path: place.Path, Current: place == n.place})
	}
	return links
}

// table is the one that the page is about, if the person may open it.
func (n navigation) table() *policy.View {
	if n.entry.Label != "Tables" || len(n.below) == 0 {
		return nil
	}
	if table := n.app.App.Table(n.below[0]); table != nil && TablePath(n.app.View(table)) != "" {
		return n.app.View(table)
	}
	return nil
}

// tables are the few that the sidebar lists, the page's own among them, and how many more there are. An admin's sidebar
// is long enough without them, so has them only while a table is in view.
func (n navigation) tables() (links []Link, more int) {
	if n.app.Admin() && n.entry.Label != "Tables" {
		return nil, 0
	}
	all, own := OpenTables(n.app), n.table()
	shown := all[:min(len(all), sidebarTables)]
	if own != nil && !slices.Contains(shown, own) {
		shown[len(shown)-1] = own
	}
	for _, view := range shown {
		links = append(links, Link{Label: catalog.Words(view.Table.Name), Path: TablePath(view), Current: view == own})
	}
	return links, len(all) - len(shown)
}

// trail leads from the top to the page, which is not in it.
func (n navigation) trail(f *Frame) (links []Link) {
	if f.Viewer != nil {
		links = append(links, Link{Label: f.Viewer.App.Name, Path: AppPath(f.Viewer.App)})
	}
	if n.place.Path != "" {
		links = append(links, Link{Label: n.place.Label, Path: n.place.Path})
	}
	if view := n.table(); view != nil {
		links = append(links, Link{Label: catalog.Words(view.Table.Name), Path: TablePath(view)})
	} else if n.entry.Label == "Agents" && len(n.below) > 0 && n.app.App.Agent(n.below[0]) != nil {
		links = append(links, Link{Label: n.below[0], Path: AppPath(n.app.App, "agents", n.below[0])})
	}
	return slices.DeleteFunc(links, func(l Link) bool { return l.Path == f.URL.Path })
}
