// Package search answers the search box. It offers only what the person could reach by the pages' own links, and reads
// rows through the gate, as their grid would.
package search

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/labstack/echo/v4"

	"remit/handlers/page"
	"remit/internal/access/policy"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	"remit/internal/work/browse"
	views "remit/views/search"
	"remit/views/ui"
)

const (
	maxText = 200
	// The most hits of one kind: under the box, and on the page.
	fewHits, manyHits = 5, 25
)

// Handler serves the search.
type Handler struct {
	*page.Pages
	Browse *browse.Service
	Gate   *gate.Gate
}

// Search is a page, or for htmx what goes under the box.
func (h Handler) Search(c echo.Context) error {
	frame, limit := page.Frame(c), manyHits
	if page.Partial(c) {
		limit = fewHits
	}
	results := views.Results{For: strings.TrimSpace(c.QueryParam(ui.SearchField))}
	if utf8.RuneCountInString(results.For) > maxText || !utf8.ValidString(results.For) || strings.ContainsRune(results.For, 0) {
		return page.Again(c, fault.Field(ui.SearchField, "must be text of at most %d characters", maxText), func(c echo.Context) error { return h.show(c, views.Results{}) })
	}
	apps := currentFirst(frame)
	if only := c.QueryParam("in"); only != "" {
		return h.searchTable(c, apps, only, results)
	}
	if results.For == "" {
		return h.show(c, results)
	}
	if !c.QueryParams().Has("from") {
		named, err := h.named(c, frame, apps)
		if err != nil {
			return err
		}
		for _, group := range named {
			if group = matching(group, results.For, limit); len(group.Hits) > 0 {
				results.Groups = append(results.Groups, group)
			}
		}
		// What is called just that comes first, since Enter opens the first hit.
		slices.SortStableFunc(results.Groups, func(a, b views.Group) int { return rank(a.Hits[0], results.For) - rank(b.Hits[0], results.For) })
	}
	if err := h.searchRows(c, apps, &results); err != nil {
		return err
	}
	return h.show(c, results)
}

func (h Handler) show(c echo.Context, results views.Results) error {
	if page.Partial(c) {
		return page.Fragment(c, views.Dropdown(results))
	}
	return h.Show(c, views.Page(ui.Form{Values: c.QueryParams(), Errors: page.Errors(c)}, results))
}

func currentFirst(frame *ui.Frame) []*policy.Access {
	current := frame.Current()
	if current == nil {
		return nil
	}
	return append([]*policy.Access{current}, slices.DeleteFunc(slices.Clone(frame.Viewers), func(v *policy.Access) bool { return v == current })...)
}

// matching keeps the best of a group's hits that hold each word of a text.
func matching(group views.Group, text string, limit int) views.Group {
	var byRank [ranks][]views.Hit
	for _, hit := range group.Hits {
		if ui.Matches(text, hit.Label, hit.About) {
			at := rank(hit, text)
			byRank[at] = append(byRank[at], hit)
		}
	}
	hits := slices.Concat(byRank[:]...)
	return views.Group{Title: group.Title, Hits: hits[:min(len(hits), limit)], More: max(0, len(hits)-limit)}
}

const ranks = 4

// rank is lowest for a hit whose name is the text, then for one that starts with it, then for one that holds its words.
func rank(hit views.Hit, text string) int {
	switch name, typed := ui.Plain(hit.Label), ui.Plain(text); {
	case name == typed:
		return 0
	case strings.HasPrefix(name, typed):
		return 1
	case ui.Matches(text, name):
		return 2
	}
	return 3
}
