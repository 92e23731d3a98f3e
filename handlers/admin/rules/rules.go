// Package rules is the pages on which admins say who must agree to what, and on which anyone names a stand-in.
package rules

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/auth"
	"remit/internal/platform/database"
	views "remit/views/admin"
	"remit/views/ui"
)

// Handler serves the pages.
type Handler struct {
	appedit.Editor
	Auth *auth.Service
	Gate *gate.Gate
	Log  *actionlog.Log
}

func (h Handler) List(c echo.Context) error { return h.Show(c, views.Rules(appedit.App(c))) }

func isNew(c echo.Context) bool { return c.Param("rule") == appedit.NewName }

func (h Handler) Rule(c echo.Context) error { return h.show(c, nil) }

func (h Handler) show(c echo.Context, preview *views.RulePreview) error {
	app, path := appedit.App(c), page.Here(c, "rules", c.Param("rule"))
	shown := views.RulePage{App: app, Preview: preview, Form: page.Form(c, path, valuesOf(&catalog.Rule{Table: c.QueryParam("table")}))}
	if !isNew(c) {
		rule, err := appedit.Named(c, "rule", app.Rule)
		if err != nil {
			return err
		}
		shown.Name, shown.Form = rule.Name, page.Editor(c, path, valuesOf(rule))
	}
	shown.Table = app.Table(shown.Form.Values.Get("table"))
	return h.Show(c, views.Rule(shown))
}

func (h Handler) Save(c echo.Context) error {
	if isNew(c) {
		return h.save(c)
	}
	return h.Merged(c, appedit.StoredIn(c, "rule", (*catalog.App).Rule, valuesOf), h.Rule, h.save)
}

// save first shows what the rule would do, and saves it only when that page confirms just that.
func (h Handler) save(c echo.Context) error {
	name := page.Identifier(c, "name")
	edit := func(app *catalog.App) error {
		rule, err := read(c, name)
		if i := slices.Index(app.Rules, app.Rule(c.Param("rule"))); i >= 0 {
			app.Rules[i] = rule
		} else {
			app.Rules = append(app.Rules, rule)
		}
		return err
	}
	plan, err := h.ChangeApp(c, edit, apps.Options{DryRun: true})
	if err == nil && len(plan.Steps) > 0 {
		if digest := page.Digest(fmt.Sprint(plan.Steps, plan.Warnings)); page.Text(c, ui.DigestField) != digest {
			return h.show(c, h.preview(c, plan, plan.After.Rule(name), digest))
		}
		plan, err = h.ChangeApp(c, edit, apps.Options{})
	}
	if err != nil {
		return page.AgainAt(c, err, "rules."+name, h.Rule)
	}
	return h.Done(c, page.Here(c, "rules"), appedit.Outcome(plan))
}

func (h Handler) preview(c echo.Context, plan *apps.Plan, rule *catalog.Rule, digest string) *views.RulePreview {
	ctx := c.Request().Context()
	preview := &views.RulePreview{Rule: rule, Warnings: plan.Warnings, Digest: digest}
	past, err := h.Gate.Backtest(ctx, plan.After, rule)
	preview.Tried, preview.Matched = past.Tried, past.Matched
	for i := 0; err == nil && i < len(past.Latest); i++ {
		action, failure := h.Log.Header(ctx, past.Latest[i].String())
		preview.Latest, err = append(preview.Latest, action), failure
	}
	if err != nil { // which must not keep a rule from being saved
		preview.Latest, preview.Failure = nil, database.Explain(err).Message
	}
	return preview
}

func (h Handler) Drop(c echo.Context) error {
	list := page.Here(c, "rules")
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Rule, Next: list, Back: list + "/" + url.PathEscape(c.Param("rule")),
		Edit: appedit.On(c, "rule", (*catalog.App).Rule, func(app *catalog.App, rule *catalog.Rule) {
			app.Rules = slices.DeleteFunc(app.Rules, func(other *catalog.Rule) bool { return other == rule })
		})})
}
