package pages

import (
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/web/webtest"
)

// api is the admin's client.
func (b books) api() *webtest.Client {
	b.T.Helper()
	token, err := b.Auth.CreateToken(b.T.Context(), audit.Actor{}, "admin@example.com", nil)
	b.Must(err)
	return &webtest.Client{Site: b.Site, App: "books", Secret: token}
}

func (b books) draw(person *webtest.Browser, choices ...string) *webtest.Page {
	b.T.Helper()
	return person.Get(home+"/charts/new?table=invoices").Press("Draw the chart", append([]string{"title", "Owed", "metrics", "sum:amount"}, choices...)...).Want(200)
}

// clerksLink has the clerk share a chart, and returns their browser, the chart's path and the link.
func (b books) clerksLink() (clerk *webtest.Browser, chart, link string) {
	b.T.Helper()
	b.Change("books", func(app *catalog.App) { app.Role("clerk").Grants = append(app.Role("clerk").Grants, "charts:share") })
	clerk = b.clerk()
	page := b.draw(clerk, "group_by", "notes").Press("Make a public link")
	link = page.Texts("pre")[0]
	b.Browser().Get(link).Want(200, "Owed")
	return clerk, page.URL.Path, link
}

func TestALinkCanBeRevokedWhenItsChartCannotBeDrawn(t *testing.T) {
	t.Parallel()
	b := open(t)
	clerk, chart, link := b.clerksLink()
	admins := b.draw(b.admin, "group_by", "margin").Press("Make a public link")
	b.Change("books", func(app *catalog.App) { app.Role("clerk").Redact["invoices"] = []string{"margin", "notes"} })
	b.admin.Get(home+"/charts").Want(200, link, admins.Texts("pre")[0])
	clerk.Get(home+"/charts").Want(200, link).Lacks(admins.Texts("pre")[0])
	clerk.Get(admins.URL.Path).Want(404)
	clerk.Get(chart).Want(200, "can no longer be drawn").Press("Revoke").Want(200, "The link is revoked.").Lacks(link)
	b.Browser().Get(link).Want(404)
	b.Browser().Get(admins.Texts("pre")[0]).Want(200)
}

func TestALinkEndsWithItsTableOrItsMaker(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(b books){
		"the table is dropped": func(b books) {
			b.Change("books", func(app *catalog.App) {
				app.Tables = app.Tables[:1]
				for _, role := range app.Roles {
					role.Grants, role.Rows, role.Redact, role.Readonly = []string{"vendors:list"}, nil, nil, nil
				}
			})
		},
		"the member is removed, and comes back": func(b books) {
			b.Change("books", func(app *catalog.App) { app.Members = nil })
			b.Apply(booksFile)
		},
		"the member is disabled, and enabled": func(b books) {
			b.Must(b.Auth.Disable(b.T.Context(), audit.Actor{}, "clerk@example.com"))
			b.Must(b.Auth.Enable(b.T.Context(), audit.Actor{}, "clerk@example.com"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := open(t)
			_, _, link := b.clerksLink()
			other := b.admin.Get(home+"/charts/new?table=vendors").Press("Draw the chart", "title", "Vendors").Press("Make a public link").Texts("pre")[0]
			end(b)
			b.Browser().Get(link).Want(404)
			b.Browser().Get(link + "/chart.svg").Want(404)
			b.Browser().Get(other).Want(200)
			b.admin.Get(home+"/charts").Want(200, other).Lacks(link)
		})
	}
}

func TestALinkEndsWithAnythingThatItsChartReads(t *testing.T) {
	t.Parallel()
	drop := func(table, column string) func(*catalog.App) {
		return func(app *catalog.App) { apps.DropColumn(app, app.Table(table), app.Table(table).Column(column)) }
	}
	for name, end := range map[string]func(*catalog.App){
		"a column of another table": drop("vendors", "iban"),
		"the reference":             drop("invoices", "vendor_uid"),
		"the metric, once retyped":  drop("invoices", "amount"),
		"a column of the filter":    drop("invoices", "units"),
		"the other table": func(app *catalog.App) {
			drop("invoices", "vendor_uid")(app)
			app.Tables, app.Members, app.Agents, app.Roles = app.Tables[1:], nil, nil, nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := open(t)
			link := b.draw(b.admin, "group_by", "vendor.iban", "filter", "units IS NULL").Press("Make a public link").Texts("pre")[0]
			other := b.draw(b.admin, "group_by", "status", "metrics", "count").Press("Make a public link").Texts("pre")[0]
			b.Exec("UPDATE app_books.invoices SET amount = 1")
			b.Change("books", func(app *catalog.App) {
				drop("invoices", "due")(app)
				apps.RenameColumn(app, app.Table("invoices").Column("status"), "state")
				app.Table("invoices").Column("amount").Type = catalog.TypeInteger
			})
			b.Browser().Get(link).Want(200, "MARKER")
			b.Change("books", end)
			b.Browser().Get(link).Want(404)
			b.Browser().Get(link + "/chart.svg").Want(404)
			b.Browser().Get(other).Want(200)
		})
	}
}

func TestASplitChartKeepsRowsThatShareAName(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Change("books", func(app *catalog.App) { app.Table("vendors").Column("name").Unique = false })
	b.Exec("UPDATE app_books.vendors SET name = 'Twin'; UPDATE app_books.invoices SET amount = 11 * right(number, 1)::integer")
	for _, by := range [][]string{{"group_by", "vendor_uid", "series", "status"}, {"group_by", "status", "series", "vendor_uid"}} {
		chart := b.draw(b.admin, by...)
		chart.Follow("SVG").Want(200, ": 55<", ": 22<", ": 33<")
		b.Browser().Get(chart.Press("Make a public link").Texts("pre")[0]+"/chart.svg").Want(200, ": 55<", ": 22<", ": 33<")
	}
}

func TestAPieOfTheLargestGroupsHasASliceForTheRest(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.Exec("UPDATE app_books.invoices SET amount = 2.50")
	top := []string{"type", "pie", "group_by", "number", "order", "desc", "limit", "2"}
	chart := b.draw(b.admin, top...).Want(200, "which come to 5.00")
	chart.Follow("SVG").Want(200, "25.0%", "All other groups: 5", "50.0%")
	b.Browser().Get(chart.Press("Make a public link").Texts("pre")[0]+"/chart.svg").Want(200, "25.0%")
	b.clerk().Get(chart.URL.Path).Want(200, "which come to 2.50")
	b.draw(b.admin, append(top, "metrics", "avg:amount")...).Follow("SVG").Want(200, "drawn as bars").Lacks("50.0%")
}

func TestTheOverviewsTimesAreTrue(t *testing.T) {
	t.Parallel()
	b := open(t)
	for i, verb := range []string{"approve", "approve", "skip"} {
		held := b.hold(`{"units": ` + string(rune('1'+i)) + `}`)
		b.api().Decide(verb, held, "{}").Want(200)
		b.Exec("UPDATE remit.actions SET decided_at = created_at + $2 * interval '1 second' WHERE uid = $1", held, []int{20, 78, 110}[i])
	}
	b.admin.Get("/autopilot/overview").Want(200, "1 min 18 s median; 90% within 1 min 50 s", "Approval rate 67%")
}
