// Package browse reads tables for pages. Each page is one read through the gate, checked and logged as the person's
// call of the table's own tool.
package browse

import (
	"context"
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/data/tables"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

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
