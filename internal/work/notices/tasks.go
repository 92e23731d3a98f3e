package notices

import (
	"cmp"
	"context"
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
	"remit/internal/tools/registry"
	"remit/models"
)

// Task is an open row of an app's tasks table that is assigned to a person. That is all the grant that they need for
// it, though a column that their roles hide stays hidden.
type Task struct {
	App                          *catalog.App
	UID, Title, Description, Due string
}

// own selects a person's open tasks. The view is nil if the app has no table that is fit for it.
func own(viewer *policy.Access) (*policy.View, tables.Query) {
	table := viewer.App.Table(registry.TasksTable)
	if table == nil || table.Column("assignee") == nil || table.Column("assignee").Type != catalog.TypeText ||
		table.Column("status") == nil || !slices.Contains(table.Column("status").Values, registry.Done) {
		return nil, tables.Query{}
	}
	view := viewer.Authority().View(table)
	equal := catalog.Row{table.Column("assignee").ID: &viewer.Person.Email, table.Column("status").ID: new(registry.Open)}
	return view, tables.Query{Fields: tables.FieldsOf(view.Columns...), Equal: equal, Limit: 50, Clip: 2000}
}

// Tasks lists a person's oldest open tasks in each of their apps.
func (s *Service) Tasks(ctx context.Context, viewers []*policy.Access) (tasks []Task, err error) {
	for _, viewer := range viewers {
		view, query := own(viewer)
		if view == nil || err != nil {
			continue
		}
		err = tables.Session{DB: s.DB.Pool, Now: database.Now()}.List(database.Glancing(ctx), view, query, func(record tables.Record) bool {
			task := Task{App: viewer.App, UID: record.UID()}
			into := map[string]*string{"title": &task.Title, "description": &task.Description, "due_date": &task.Due}
			for i, column := range view.Columns {
				if into[column.Name] != nil && record.Cells[i] != nil && viewer.View(view.Table).Sees(column.ID) {
					*into[column.Name] = *record.Cells[i]
				}
			}
			tasks = append(tasks, task)
			return true
		})
		if database.Silent(err) != "" {
			err = nil // the inbox has other things to show
		}
	}
	return tasks, err
}

const finishTask = "task.finish"

// Acts is the family of the one tool by which a person finishes a task of their own.
func Acts(*policy.Access, []*toolbox.Tool) []*toolbox.Tool {
	return []*toolbox.Tool{{
		Name: finishTask, Kind: models.KindWrite, Risk: models.Low, PeopleOnly: true, OwnAuthority: true,
		Input: toolbox.Object(toolbox.UID("uid", "").Needed()), Run: finish,
	}}
}

// Finish marks one of a person's own tasks done, as a call through the gate.
func (s *Service) Finish(ctx context.Context, caller gate.Caller, uid string) (actionlog.Envelope, error) {
	return s.Gate.Call(ctx, gate.Request{
		Caller: caller, Via: models.ViaBrowser, Tool: finishTask, By: gate.ByAct, Arguments: exactjson.Value{}.With("uid", exactjson.Text(uid)).Append(nil),
	})
}

func finish(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	view, query := own(call.Access)
	uid, found := call.Arguments.Get("uid").Text, false
	if view != nil {
		query.Equal[catalog.UIDColumn], query.Lock = &uid, true
		err = call.List(ctx, view, query, func(tables.Record) bool { found = true; return false })
	}
	if err != nil || !found {
		return outcome, cmp.Or(err, error(fault.New(fault.NotFound, "You have no such open task.")))
	}
	return toolbox.Outcome{Summary: "finish a task"}, call.Update(ctx, view, []string{uid}, catalog.Row{view.Table.Column("status").ID: new(registry.Done)})
}
