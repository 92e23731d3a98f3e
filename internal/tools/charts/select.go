package charts

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/plot"
	"remit/internal/lib/query"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// selectedBytes is the size near which a chart's figures stop, however it is asked for.
const selectedBytes = 1 << 20

// Select is a chart's SQL as its caller wrote it, with what its names stood for. Its JSON is a stored format.
type Select struct {
	SQL   string        `json:"sql,omitempty"`
	Names tables.Naming `json:"names,omitempty"`
}

// Selected is the answer to a caller's SQL.
type Selected struct {
	*tables.Selection
	schema *tables.Schema
	query  *query.Query
}

// Run checks a caller's SQL against their schema, and answers it.
func Run(ctx context.Context, session tables.Session, parser *query.Parser, schema *tables.Schema, sql string, maxBytes int) (Selected, error) {
	selected := Selected{schema: schema}
	tree, err := parser.Parse(ctx, sql)
	if err != nil {
		return selected, err
	}
	if selected.query, err = query.Check(tree, schema); err != nil {
		return selected, schema.BlameWithdrawal(tree, err)
	}
	selected.Selection, err = session.Select(ctx, schema, selected.query, maxBytes)
	return selected, err
}

// Tables names the tables that were read.
func (s Selected) Tables() (names []string) {
	for _, table := range s.query.Tables {
		names = append(names, table.Name)
	}
	return names
}

// Withheld names the confidential columns that its whole rows lack.
func (s Selected) Withheld() []string { return s.schema.Withheld(s.query) }

// SaveSelect runs a call's SQL, keeps a chart of it, and returns the chart's uid and address with its figures.
func (s *Store) SaveSelect(ctx context.Context, call *toolbox.Call, sql, title string, kind plot.Kind) (uuid.UUID, string, *Figures, error) {
	selected, err := Run(ctx, call.Session, s.parser, tables.SchemaOf(call.Access), sql, selectedBytes)
	if err != nil {
		return uuid.Nil, "", nil, err
	}
	figures, err := selected.figures(title, kind)
	if err != nil {
		return uuid.Nil, "", nil, err
	}
	names := selected.schema.Naming(selected.query)
	stored, _ := json.Marshal(Select{sql, names}) // strings and numbers cannot fail
	uid, address, err := s.save(ctx, call, names[selected.Tables()[0]].ID, stored, figures)
	return uid, address, figures, err
}

// figures lays an answer out as an aggregate's: the first column is the axis, and a second that is no number the series.
func (s Selected) figures(title string, kind plot.Kind) (*Figures, error) {
	f := &Figures{Table: plot.Table{Title: title, Kind: kind, Columns: s.Columns, More: s.Truncated, Limited: s.Limited}, from: s.schema.Sources(s.query)}
	isLabel := func(c *catalog.Column) bool { return !c.Type.Is().Numeric }
	if f.Groups = min(1, len(s.Columns)-1); len(s.Columns) > 2 && isLabel(s.Columns[1]) {
		f.Groups = 2
	}
	names := catalog.Names(s.Columns)
	slices.Sort(names)
	switch {
	case len(s.query.Tables) == 0:
		return nil, fault.Field("sql", "must read a table")
	case f.Groups < 0 || f.Groups == 0 && len(s.Rows) != 1 || slices.ContainsFunc(s.Columns[f.Groups:], isLabel) || f.Groups == 2 && len(s.Columns) > 3:
		return nil, fault.Field("sql", "must give a label and then numbers; or a label, the name of a series and one number")
	case len(slices.Compact(names)) < len(s.Columns):
		return nil, fault.Field("sql", "must give each column a name of its own, by AS")
	}
	for _, row := range s.Rows {
		cells := make([]catalog.Cell, len(row))
		for i, text := range row {
			cells[i] = cellOf(text)
		}
		f.Rows = append(f.Rows, cells)
	}
	for i := range f.Groups {
		f.nameDays(i, s.schema.Zone())
	}
	return f, drawable(f)
}

func cellOf(text string) catalog.Cell {
	switch value, _ := exactjson.Parse([]byte(text)); {
	case text == "null":
		return nil
	case value.Kind == exactjson.String:
		text = value.Text
	}
	return new(fault.Shorten(text, MaxLabel))
}

// nameDays turns a column of midnights, as date_trunc makes them, into their days. In UTC they may be the days before.
func (f *Figures) nameDays(column int, zone *time.Location) {
	if f.Columns[column].Type != catalog.TypeTimestamp {
		return
	}
	days := make([]catalog.Cell, len(f.Rows))
	for i, row := range f.Rows {
		if row[column] == nil {
			continue
		}
		at, err := time.Parse(time.RFC3339, *row[column])
		if err != nil || at.In(zone).Format("15:04:05.999999") != "00:00:00" {
			return
		}
		days[i] = new(at.In(zone).Format(time.DateOnly))
	}
	f.Columns[column].Type = catalog.TypeDate
	for i, row := range f.Rows {
		row[column] = days[i]
	}
}
