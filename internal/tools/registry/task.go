package registry

import (
	"context"
	"fmt"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/apps"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/models"
)

func init() { register(catalog.CreateTask, taskTool) }

// TasksTable is the table that create_task writes to, and Open and Done the states of a task.
const (
	TasksTable = "tasks"
	Open       = "open"
	Done       = "done"
)

func tasksTable() *catalog.Table {
	// It is marked as an import is, so that an app file which leaves it out does not drop it.
	return &catalog.Table{Name: TasksTable, Description: "Things for people to do.", Imported: true, Columns: []*catalog.Column{
		{Name: "title", Type: catalog.TypeText, Required: true},
		{Name: "description", Type: catalog.TypeText},
		{Name: "assignee", Type: catalog.TypeText, Index: true},
		{Name: "due_date", Type: catalog.TypeDate},
		{Name: "status", Type: catalog.TypeEnum, Values: []string{Open, Done}, Default: new(Open)},
	}}
}

func taskTool(k kit) *toolbox.Tool {
	return &toolbox.Tool{
		Kind: models.KindTask, Title: "Create a task",
		Description: "Give a member of this app a task or a to-do to follow up. It shows in their inbox.",
		Risk:        models.Low, OwnAuthority: true,
		Input: toolbox.Object(toolbox.String("title", "").Needed(), long(toolbox.String("description", "")), personSchema("assignee", "Who should do it"),
			toolbox.ForColumn(tasksTable().Column("due_date"))),
		// Once the table has been made, the call starts over.
		ExtendApp: func(ctx context.Context, app *catalog.App) (err error) {
			if app.Table(TasksTable) == nil {
				maker := audit.Actor{Itself: true, Why: "Made by Remit, for the first call of create_task."}
				_, err = k.store.Change(ctx, maker, app.UID, apps.Options{}, func(app *catalog.App) error {
					if app.Table(TasksTable) == nil {
						app.Tables = append(app.Tables, tasksTable())
					}
					return nil
				})
			}
			return err
		},
		Result: toolbox.Returns(toolbox.String("task_uid", "").Needed()),
		Run:    createTask,
	}
}

func createTask(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
	if _, err := limited(call, "title", 500); err != nil {
		return outcome, err
	}
	values := call.Arguments
	if values.Get("assignee").Given() {
		assignee, err := addressee(ctx, call, "assignee")
		if err != nil {
			return outcome, err
		}
		values = values.With("assignee", exactjson.Text(assignee.Person.Email))
	}
	uid := call.NewUID().String()
	outcome = toolbox.Outcome{Result: taskResult(uid), Summary: "create a task"}
	table := call.Access.App.Table(TasksTable)
	if table == nil { // only a dry run gets here
		outcome.Facts = []actionlog.Fact{{Label: "Task", Text: values.String()}}
		return outcome, nil
	}
	view := call.Access.Authority().View(table)
	if values, err = records.RowSchema(view, "", "", true).Check(values); err != nil {
		return outcome, fault.New(fault.Conflict, "The app's tasks table has been changed, and does not take this task. It needs title, description, assignee and due_date, and no other required column.")
	}
	row := toolbox.RowOf(view.Writable, values)
	row[catalog.UIDColumn] = &uid
	if err := call.Insert(ctx, view, []catalog.Row{row}); err != nil {
		return outcome, err
	}
	outcome.Result = taskResult(*row[catalog.UIDColumn]) // an attached table goes by its own key
	return outcome, nil
}

func taskResult(uid string) []byte { return fmt.Appendf(nil, `{"task_uid":%q}`, uid) }
