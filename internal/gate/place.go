package gate

import (
	"errors"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
	"remit/models"
)

// place is the one database in which a call works: a source, or else Remit's own. It is guessed, and a call that comes to a
// table elsewhere starts over there.
type place struct {
	source string
	// moved is why it is not the first guess.
	moved *tables.Elsewhere
}

// wherever runs try, and again in another place if that is where its tables are. It refuses a call that works in two.
func (p *place) wherever(try func() error) error {
	for {
		err := try()
		next, elsewhere := errors.AsType[tables.Elsewhere](err)
		switch {
		case !elsewhere:
			return err
		case p.moved != nil:
			return &fault.Error{Code: fault.Invalid, Cause: spanning{*p.moved, next},
				Message: "One action works in one database, and this would span " + tables.PlaceOf(p.source) + " and " + tables.PlaceOf(next.Table.Database()) + ". Nothing was written."}
		}
		p.source, p.moved = next.Table.Database(), &next
	}
}

// spanning names two tables for the log. A script or a cascade may have reached one that its caller does not see.
type spanning [2]tables.Elsewhere

func (s spanning) Error() string { return s[0].Error() + ", and " + s[1].Error() + "." }

// guessSource goes by the table that a prepared call names first.
func (c *call) guessSource() string {
	app := c.rights.App
	if c.tool.Table != nil {
		return c.tool.Table.Database()
	}
	steps, _ := c.parts(c.arguments) // running it reports the error
	for _, step := range steps {
		if table := step.Table(app); table != nil {
			return table.Database()
		}
	}
	if kind := c.tool.Kind; kind.Is().ReadOnly || kind == models.KindChart {
		for _, argument := range []string{"table", "collection"} {
			if table := app.Table(c.arguments.Get(argument).Text); table != nil {
				return table.Database()
			}
		}
		if c.arguments.Get("sql").Given() {
			return app.DatabaseNamedIn(strings.ToLower(c.arguments.Get("sql").Text))
		}
	}
	if endpoint := app.Endpoint(c.tool.Endpoint); endpoint != nil && c.tool.Kind == models.KindScript {
		return app.DatabaseNamedIn(endpoint.Script)
	}
	return sourceOf(app, c.tool.Name, c.tool.Kind)
}

// sourceOf guesses from a tool alone. An undo may only recall a message, so it starts at home.
func sourceOf(app *catalog.App, tool string, kind models.Kind) string {
	if table, _ := app.TableOfTool(tool); table != nil && kind == models.KindWrite {
		return table.Database()
	} else if kind.Is().WritesRows && kind != models.KindUndo {
		return catalog.OnlyDatabase(app.Tables)
	}
	return ""
}
