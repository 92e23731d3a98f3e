// Package browse reads tables for pages. Each page is one read through the gate, checked and logged as the person's
// call of the table's own tool.
package browse

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/models"
)

const maxChoices = 50

// ErrNoTable answers for a table that does not exist, or that the person may not use in that way.
var ErrNoTable = fault.New(fault.NotFound, "There is no such table.")

// Service reads for people.
type Service struct {
	db   *database.DB
	gate *gate.Gate
	log  *actionlog.Log
}

// New returns the service.
func New(db *database.DB, g *gate.Gate, log *actionlog.Log) *Service {
	return &Service{db: db, gate: g, log: log}
}

// Table returns a table on which the person may do one of ops.
func Table(viewer *policy.Access, name string, ops ...catalog.Op) (*policy.View, error) {
	if table := viewer.App.Table(name); table != nil && slices.ContainsFunc(ops, viewer.View(table).May) {
		return viewer.View(table), nil
	}
	return nil, ErrNoTable
}

// Request is a person's call, from a page, of one of a table's tools.
func Request(view *policy.View, op catalog.Op, arguments exactjson.Value) gate.Request {
	return gate.Request{
		Caller: gate.Caller{App: view.Access.App.UID, Person: view.Access.Person}, Via: models.ViaBrowser,
		Tool: view.Table.Tool(op), Arguments: arguments.Append(nil),
	}
}

// look gives read the table as the gate finds it, which may be a later version than the one that was asked about.
func (s *Service) look(ctx context.Context, asked *policy.View, op catalog.Op, arguments exactjson.Value, summary string, read func(*toolbox.Call, *policy.View) error) error {
	return s.gate.Look(ctx, Request(asked, op, arguments), summary, func(_ context.Context, call *toolbox.Call) error {
		view, err := Table(call.Access, asked.Table.Name, op)
		if err != nil {
			return err
		}
		return read(call, view)
	})
}

// Choice is a row at which a reference could point.
type Choice struct{ UID, Label string }

// Choices lists, by name, the first rows whose names hold a text. The chosen row is among them in any case: last if
// it does not match.
func (s *Service) Choices(ctx context.Context, view *policy.View, search, chosen string) (choices []Choice, err error) {
	arguments, naming := exactjson.Value{}, catalog.LabellingBy(view.Columns).Naming
	if search = strings.TrimSpace(search); len(naming) > 0 && search != "" {
		arguments = arguments.With("filter", exactjson.Text(searchingNames(naming, search)))
	}
	err = s.look(ctx, view, catalog.List, arguments, "look up "+view.Table.Plural(), func(call *toolbox.Call, view *policy.View) (err error) {
		labelling := catalog.LabellingBy(view.Columns)
		columns, q := labelling.Columns(), tables.Query{Limit: maxChoices, Clip: 100}
		for _, column := range labelling.Naming {
			q.Sort = append(q.Sort, tables.Order{Field: policy.Field{Column: column}})
		}
		if q.Filter, err = records.Filter(view, call); err != nil {
			return err
		}
		choices, q.Fields = nil, tables.FieldsOf(columns...)
		err = call.List(ctx, view, q, func(record tables.Record) bool {
			choices = append(choices, Choice{record.UID(), labelling.Of(catalog.RowOf(columns, record.Cells))})
			return true
		})
		if _, unreadable := catalog.UID().Parse(chosen); err != nil || unreadable != nil || slices.ContainsFunc(choices, func(c Choice) bool { return c.UID == chosen }) {
			return err //nolint:nilerr // what is no uid chooses nothing
		}
		labels, err := call.Labels(ctx, view, chosen)
		choices = append(choices, Choice{chosen, cmp.Or(labels[chosen], "(a hidden row)")})
		return err
	})
	return choices, err
}

// searchingNames is searching for a name that may span its columns, as "Ada Lovelace" does. Each word must be in one.
func searchingNames(columns []*catalog.Column, text string) string {
	if len(columns) == 1 {
		return searching(columns, text)
	}
	conditions := []string{"true"}
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "·", " ")) {
		conditions = append(conditions, "("+searching(columns, word)+")")
	}
	return strings.Join(conditions[min(1, len(conditions)-1):], " AND ")
}

// searching is the filter for the rows in which any of the columns holds a text, or is that number.
func searching(columns []*catalog.Column, text string) string {
	conditions := []string{"false"}
	for _, column := range columns {
		switch number, err := column.Parse(text); {
		case column.Type.Is().Searched:
			conditions = append(conditions, expr.Contains(column.Name, text))
		case err == nil && column.Type.Is().Numeric:
			conditions = append(conditions, "`"+column.Name+"` = "+number)
		}
	}
	return strings.Join(conditions[min(1, len(conditions)-1):], " OR ")
}

// labelsOf names, by uid, the rows at which some rows point and that the person may read.
func labelsOf(ctx context.Context, session tables.Session, view *policy.View, rows []catalog.Row) (map[string]string, error) {
	labels := map[string]string{}
	for _, reference := range view.References() {
		var uids []string
		for _, row := range rows {
			if uid := row[reference.ID]; uid != nil {
				uids = append(uids, *uid)
			}
		}
		if len(uids) == 0 {
			continue
		}
		found, err := session.Labels(ctx, view.Target(reference), uids...)
		if err != nil {
			return nil, err
		}
		maps.Copy(labels, found)
	}
	return labels, nil
}
