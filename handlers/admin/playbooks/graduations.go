package playbooks

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/graduation"
	"remit/internal/platform/fault"
	"remit/internal/tools/remote"
	views "remit/views/admin"
)

func (h Handler) GraduationList(c echo.Context) error {
	app := appedit.App(c)
	history, suspensions, err := h.Graduations.History(c.Request().Context(), app)
	if err != nil {
		return err
	}
	records, shown := history.Records(), slices.Clone(app.Graduations)
	for _, record := range records {
		if history.Suggested(record) {
			shown = append(shown, record.Graduation)
		}
	}
	direct, err := directSteps(app, shown)
	if err != nil {
		return err
	}
	unmatched := map[int]string{}
	for i, g := range app.Graduations {
		if err := policy.CheckPatterns(g.Tool, g.Recipients); err != nil {
			unmatched[i] = err.Error()
		}
	}
	return h.Show(c, views.Graduations(views.GraduationsPage{
		History: history, Unmatched: unmatched, Windows: windows(app), Rates: records, Direct: direct, Suspensions: suspensions, Form: page.Form(c, page.Here(c, "graduations"), graduationValues(app, c.QueryParam("edit"))),
		Outbound: page.Editor(c, page.Here(c, "outbound"), outboundValues(app)),
	}))
}

// windows gives the undo window of each graduation whose calls wait one out, by its position.
func windows(app *catalog.App) map[int]time.Duration {
	all := map[int]time.Duration{}
	for i, g := range app.Graduations {
		endpoint := app.EndpointOfTool(g.Tool)
		bound := slices.ContainsFunc(remote.BoundTo(app), func(tool remote.Bound) bool { return tool.As == g.Tool })
		if catalog.IsOutbound(g.Tool) || bound || endpoint != nil && endpoint.Forward != nil {
			all[i] = policy.UndoWindow(app, g)
		}
	}
	return all
}

// graduationValues open the form on the graduation at a position, if there is one.
func graduationValues(app *catalog.App, position string) url.Values {
	i, err := strconv.Atoi(position)
	if err != nil || i < 0 || i >= len(app.Graduations) {
		return nil
	}
	g := app.Graduations[i]
	return url.Values{
		"position": {position}, "graduation": {fmt.Sprint(*g)}, "tool": {g.Tool}, "playbook": {g.Playbook}, "recipients": {strings.Join(g.Recipients, ", ")},
		"when": {strings.ReplaceAll(g.When, "\n", " ")}, "opted_in": {g.OptedIn}, "tier": {string(g.Tier)}, "undo_window": {g.UndoWindow}, "after_untrusted": page.Flag(g.AfterUntrusted),
	}
}

// position finds the graduation that a form is about, provided that it is still as the form showed it.
func position(c echo.Context, app *catalog.App) (int, error) {
	i, err := strconv.Atoi(page.Text(c, "position"))
	if err != nil || i < 0 || i >= len(app.Graduations) || fmt.Sprint(*app.Graduations[i]) != page.Lines(c, "graduation") {
		return 0, fault.New(fault.Conflict, "The graduations have changed meanwhile. Look again.")
	}
	return i, nil
}

func outboundValues(app *catalog.App) url.Values {
	lines := func(items []string) []string { return []string{strings.Join(items, "\n")} }
	return url.Values{
		"allowed_recipients": lines(app.Outbound.AllowedRecipients), "exclude_recipients_in": lines(app.Outbound.ExcludeRecipientsIn), "private_hosts": lines(app.Outbound.PrivateHosts),
		"trusted_hosts": lines(app.Outbound.TrustedHosts),
	}
}

func readGraduation(c echo.Context) *catalog.Graduation {
	return &catalog.Graduation{
		Tool: page.Text(c, "tool"), Playbook: page.Text(c, "playbook"), Recipients: page.SplitList(page.Text(c, "recipients"), ","), When: page.Text(c, "when"),
		OptedIn: page.Text(c, "opted_in"), Tier: catalog.Tier(page.Text(c, "tier")), UndoWindow: page.Text(c, "undo_window"),
		AfterUntrusted: page.Ticked(c, "after_untrusted"),
	}
}

// Graduate adds a graduation, or changes one. It asks first, so that the admin sees any warning before it takes effect.
func (h Handler) Graduate(c echo.Context) error {
	if page.Posted(c).Has("position") {
		return h.changeGraduation(c)
	}
	path := page.Here(c, "graduations")
	return h.Apply(c, appedit.Change{Confirm: true, Path: "graduations." + strconv.Itoa(len(appedit.App(c).Graduations)), Form: h.GraduationList, Next: path, Back: path,
		Edit: func(app *catalog.App) error {
			g, direct := readGraduation(c), page.Ticked(c, "direct")
			if !direct || !graduation.Graduated(app, g) {
				app.Graduations = append(app.Graduations, g)
			}
			if direct {
				return graduation.SendDirectly(app, g)
			}
			return nil
		}})
}

func (h Handler) changeGraduation(c echo.Context) error {
	path, app := page.Here(c, "graduations"), appedit.App(c)
	_, suspensions, err := h.Graduations.History(c.Request().Context(), app)
	if err != nil {
		return err
	}
	change := appedit.Change{Confirm: true, Path: "graduations." + page.Text(c, "position"), Form: h.GraduationList, Next: path, Back: path, Edit: func(app *catalog.App) error {
		i, err := position(c, app)
		if err == nil {
			app.Graduations[i] = readGraduation(c)
		}
		return err
	}}
	if i, err := position(c, app); err == nil {
		_, was := suspensions[app.Graduations[i].String()]
		if _, stays := suspensions[readGraduation(c).String()]; was && !stays {
			change.Warnings = []string{"It is suspended. With another tool, playbook or recipients it is a new graduation, which applies at once"}
		}
	}
	return h.Apply(c, change)
}

func (h Handler) RemoveGraduation(c echo.Context) error {
	return h.Apply(c, appedit.Change{Form: h.GraduationList, Next: page.Here(c, "graduations"), Edit: func(app *catalog.App) error {
		i, err := position(c, app)
		if err == nil {
			app.Graduations = slices.Delete(app.Graduations, i, i+1)
		}
		return err
	}})
}

func (h Handler) Unsuspend(c echo.Context) error {
	if err := h.Graduations.Resume(c.Request().Context(), handlers.Who(c).Actor(), appedit.App(c), page.Text(c, "graduation")); err != nil {
		return err
	}
	return h.Done(c, page.Here(c, "graduations"), "The graduation applies again.")
}

func (h Handler) SaveOutbound(c echo.Context) error {
	return h.Merged(c, appedit.OfApp(outboundValues), h.GraduationList, h.saveOutbound)
}

func (h Handler) saveOutbound(c echo.Context) error {
	lines := func(name string) []string { return page.SplitList(page.Lines(c, name), "\n") }
	return h.Apply(c, appedit.Change{Path: "outbound", Form: h.GraduationList, Next: page.Here(c, "graduations"), Edit: func(app *catalog.App) error {
		app.Outbound = catalog.Outbound{
			PrivateHosts: lines("private_hosts"), TrustedHosts: lines("trusted_hosts"),
			Bars: catalog.Bars{AllowedRecipients: lines("allowed_recipients"), ExcludeRecipientsIn: lines("exclude_recipients_in")},
		}
		return nil
	}})
}
