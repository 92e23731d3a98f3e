package autopilot

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/models"
	"remit/views/ui"
)

// InboxPath lists what waits, and BulkPath decides several at once.
const (
	InboxPath = "/autopilot"
	BulkPath  = "/autopilot/bulk"
)

// Filters names the parameters by which the inbox is narrowed.
func Filters() []string { return []string{"app", "risk", "agent", "playbook", "tool"} }

// Place is a list of held calls: its filters, and the cursor of its page. Every link and form of the inbox passes it on.
type Place url.Values

// At is a path with the place as its query.
func (p Place) At(path string) string {
	return strings.TrimSuffix(path+"?"+url.Values(p).Encode(), "?")
}

// With returns a copy in which a parameter is set or, if it is empty, removed.
func (p Place) With(name, value string) Place {
	changed := Place{}
	maps.Copy(changed, p)
	if changed[name] = []string{value}; value == "" {
		delete(changed, name)
	}
	return changed
}

func (p Place) get(name string) string { return url.Values(p).Get(name) }

func (p Place) filtered() bool { return len(p.With("cursor", "")) > 0 }

// inList renders its children as if the address were the list's own, and not that of the card beside it.
func inList(place Place) templ.Component {
	return templ.ComponentFunc(func(ctx context.Context, w io.Writer) error {
		frame, children := *ui.FrameOf(ctx), templ.GetChildren(ctx)
		frame.URL = &url.URL{Path: InboxPath, RawQuery: url.Values(place).Encode()}
		return children.Render(ui.WithFrame(templ.ClearChildren(ctx), &frame), w)
	})
}

// Queue is a page of the calls that wait for a person.
type Queue struct {
	Entries
	Place Place
	// Heaps count all that waits for them in the apps of Viewers, whatever the filter.
	Heaps   []actionlog.Heap
	Viewers []*policy.Access
}

// Digest changes whenever what waits does.
func (q Queue) Digest() string {
	var sum int64
	for _, heap := range q.Heaps {
		sum += heap.Digest
	}
	return strconv.FormatUint(uint64(sum), 36)
}

// facet is what a heap has for a filter.
func (q Queue) facet(heap actionlog.Heap, name string) string {
	switch name {
	case "risk":
		return string(heap.Risk)
	case "agent":
		return heap.Agent
	case "playbook":
		return heap.Playbook
	case "tool":
		return heap.Tool
	}
	if i := slices.IndexFunc(q.Viewers, func(v *policy.Access) bool { return v.App.UID == heap.AppUID }); i >= 0 {
		return q.Viewers[i].App.Slug
	}
	return ""
}

// counts says how many calls each value of one filter would list, with the other filters as they are.
func (q Queue) counts(name string) map[string]int {
	counts := map[string]int{}
	for _, heap := range q.Heaps {
		bars := func(other string) bool {
			return other != name && q.Place.get(other) != "" && q.Place.get(other) != q.facet(heap, other)
		}
		if !slices.ContainsFunc(Filters(), bars) {
			counts[q.facet(heap, name)] += heap.Count
		}
	}
	return counts
}

// matching counts the calls that pass the filter.
func (q Queue) matching() (n int) {
	for _, count := range q.counts("") {
		n += count
	}
	return n
}

func (q Queue) total() int { return Queue{Heaps: q.Heaps}.matching() }

// maxChoices is how many values a filter offers, and maxShares how many agents stand above the list.
const (
	maxChoices = 200
	maxShares  = 6
)

// fields are the filters that are set, or that would tell some of the calls from others.
func (q Queue) fields() (fields []ui.Field) {
	for _, name := range Filters() {
		counts, chosen := q.counts(name), q.Place.get(name)
		if chosen == "" && len(counts) < 2 {
			continue
		}
		delete(counts, "")
		values := slices.Sorted(maps.Keys(counts))
		if name == "risk" {
			order := []string{string(models.High), string(models.Moderate), string(models.Low)}
			slices.SortFunc(values, func(a, b string) int { return slices.Index(order, a) - slices.Index(order, b) })
		}
		if values = values[:min(len(values), maxChoices)]; chosen != "" && !slices.Contains(values, chosen) {
			values = append(values, chosen)
		}
		var options []ui.Option
		for _, value := range values {
			options = append(options, ui.Opt(value, q.label(name, value)+" ("+ui.Figure(counts[value])+")"))
		}
		fields = append(fields, ui.Form{Values: url.Values(q.Place)}.Select(name, catalog.Words(name), options...).OrNone("All"))
	}
	return fields
}

func (q Queue) label(name, value string) string {
	if i := slices.IndexFunc(q.Viewers, func(v *policy.Access) bool { return v.App.Slug == value }); i >= 0 && name == "app" {
		return q.Viewers[i].App.Name
	}
	return value
}

// share is how many of the listed calls are one agent's.
type share struct {
	agent string
	count int
}

// shares has the agents with the fewest calls first, once the calls fill more than a page: a flood from one must not
// bury what the others ask.
func (q Queue) shares() (shares []share) {
	for agent, count := range q.counts("agent") {
		if agent != "" {
			shares = append(shares, share{agent, count})
		}
	}
	if q.Next == "" || len(shares) < 2 || q.Place.get("agent") != "" {
		return nil
	}
	slices.SortFunc(shares, func(a, b share) int { return cmp.Or(a.count-b.count, strings.Compare(a.agent, b.agent)) })
	return shares[:min(len(shares), maxShares)]
}
