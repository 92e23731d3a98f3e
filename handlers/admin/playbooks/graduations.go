package playbooks

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/actions/graduation"
	"remit/internal/platform/fault"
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
	return h.Show(c, views.Graduations(views.GraduationsPage{
		History: history, Rates: records, Direct: direct, Suspensions: suspensions, Form: page.Form(c, page.Here(c, "graduations"), nil),
		Outbound: page.Editor(c, page.Here(c, "outbound"), outboundValues(app)),
	}))
}

func outboundValues(app *catalog.App) url.Values {
	lines := func(items []string) []string { return []string{strings.Join(items, "\n")} }
	return url.Values{
		"allowed_recipients": lines(app.Outbound.AllowedRecipients), "exclude_recipients_in": lines(app.Outbound.ExcludeRecipientsIn), "private_hosts": lines(app.Outbound.PrivateHosts),
		"trusted_hosts": lines(app.Outbound.TrustedHosts),
	}
}

// Graduate asks first, so that the admin sees any warning before it takes effect.
func (h Handler) Graduate(c echo.Context) error {
	path := page.Here(c, "graduations")
	return h.Apply(c, appedit.Change{Confirm: true, Path: "graduations." + strconv.Itoa(len(appedit.App(c).Graduations)), Form: h.GraduationList, Next: path, Back: path,
		Edit: func(app *catalog.App) error {
			g := &catalog.Graduation{
				Tool: page.Text(c, "tool"), Playbook: page.Text(c, "playbook"), Recipients: page.SplitList(page.Text(c, "recipients"), ","), When: page.Text(c, "when"),
				OptedIn: page.Text(c, "opted_in"), Tier: catalog.Tier(page.Text(c, "tier")), UndoWindow: page.Text(c, "undo_window"),
				AfterUntrusted: page.Ticked(c, "after_untrusted"),
			}
			direct := page.Ticked(c, "direct")
			if !direct || !graduation.Graduated(app, g) {
				app.Graduations = append(app.Graduations, g)
			}
			if direct {
				return graduation.SendDirectly(app, g)
			}
			return nil
		}})
}

func (h Handler) RemoveGraduation(c echo.Context) error {
	return h.Apply(c, appedit.Change{Form: h.GraduationList, Next: page.Here(c, "graduations"), Edit: func(app *catalog.App) error {
		i, err := strconv.Atoi(page.Text(c, "position"))
		if err != nil || i < 0 || i >= len(app.Graduations) || fmt.Sprint(*app.Graduations[i]) != page.Lines(c, "graduation") {
			return fault.New(fault.Conflict, "The graduations have changed meanwhile. Look again.")
		}
		app.Graduations = slices.Delete(app.Graduations, i, i+1)
		return nil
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
