package ui

import (
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
)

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
