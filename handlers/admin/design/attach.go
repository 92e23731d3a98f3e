package design

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/data/attach"
	views "remit/views/admin"
	"remit/views/ui"
)

// Accept takes an attached table as it now is.
func (h Handler) Accept(c echo.Context) error {
	return h.review(c, appedit.Change{Form: h.Design, Next: designPath(c), Back: designPath(c), Edit: onAttached(c, func(table *catalog.Table) {
		table.Source.Accept, table.Source.HideFrom = true, page.Posted(c)["hide"]
	})})
}

// SaveSource changes whether an attached table is written, and which of its columns are shown.
func (h Handler) SaveSource(c echo.Context) error {
	return h.Merged(c, appedit.StoredIn(c, "table", (*catalog.App).Table, sourceValues), h.Design, h.saveSource)
}

func sourceValues(table *catalog.Table) url.Values {
	source := cmp.Or(table.Source, &catalog.Source{})
	return url.Values{
		"read_only": page.Flag(source.ReadOnly), "show_key": page.Flag(table.HasSerial() && table.ShowsKey()),
		"columns": {strings.Join(source.Only, "\n")}, "volatile": {strings.Join(source.Volatile, "\n")},
	}
}

func (h Handler) saveSource(c echo.Context) error {
	return h.review(c, appedit.Change{Path: "tables." + c.Param("table"), Form: h.Design, Next: designPath(c), Back: designPath(c), Edit: onAttached(c, func(table *catalog.Table) {
		source := table.Source
		if table.HasSerial() {
			table.ShowKey = new(page.Ticked(c, "show_key"))
		}
		source.ReadOnly = page.Ticked(c, "read_only")
		source.Only = page.SplitList(page.Lines(c, "columns"), "\n")
		source.Volatile = page.SplitList(page.Lines(c, "volatile"), "\n")
	})})
}

func (h Handler) Detach(c echo.Context) error {
	return h.review(c, appedit.Change{Form: h.Design, Next: page.Here(c, "tables"), Back: designPath(c),
		Edit: func(app *catalog.App) error { return apps.Detach(app, c.Param("table")) }})
}

func onAttached(c echo.Context, edit func(*catalog.Table)) func(*catalog.App) error {
	return onTable(c, func(_ *catalog.App, table *catalog.Table) error {
		if !table.Attached() {
			return apps.ErrNotAttached
		}
		edit(table)
		return nil
	})
}

// review shows a change to attached tables with its SQL and privileges, and makes it only if it then still does just that.
func (h Handler) review(c echo.Context, ch appedit.Change) error {
	run := func(dryRun bool) (*apps.Plan, error) {
		return h.ChangeApp(c, ch.Edit, apps.Options{DryRun: dryRun, Gone: page.Ticked(c, "gone")})
	}
	plan, err := run(true)
	if lacking := errors.Is(err, apps.ErrPrivilege); lacking || err == nil && len(plan.Steps) > 0 {
		if shown := page.Digest(fmt.Sprint(plan.Steps, plan.SQL)); lacking || page.Text(c, ui.DigestField) != shown {
			change := views.AttachedChange{
				Confirmation: ch.Confirmation(c, plan, shown), SQL: plan.SQL,
				Needed: attach.Grants(plan.Privileges), Missing: attach.Grants(attach.Missing(plan.Privileges)),
			}
			change.Warnings = plan.Notices()
			return h.Show(c, views.ReviewAttached(change))
		}
		plan, err = run(false)
	}
	if err != nil {
		return page.AgainAt(c, err, ch.Path, ch.Form)
	}
	return h.Done(c, ch.Next, appedit.Outcome(plan))
}
