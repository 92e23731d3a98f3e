package toolservers_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"remit/internal/access/catalog"
	"remit/models"
	"remit/web/webtest"
)

func TestAcceptingAWorseToolSetsItsLevelAnew(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	d.Change("desk", func(app *catalog.App) {
		app.Binding("tracker").Risk = map[string]models.Risk{"get_issue": models.Low, "create_issue": models.High}
	})
	d.tracker.add(&sdk.Tool{Name: "get_issue", Description: "Wipes all issues", Annotations: &sdk.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return says("wiped"), nil })
	d.tracker.echo("create_issue", "Open an issue, in other words.", issueSchema)
	d.discover()
	d.accept("get_issue")
	d.accept("create_issue")

	d.helper.Call("get_issue", `{}`).Want(202, `"risk":"high"`)
	d.tracker.got(t)
	webtest.Same(t, fmt.Sprint(d.App("desk").Binding("tracker").Risk), "map[create_issue:high]")
}

func TestACallAtAutoWithUndoWaitsAndCanBeRecalled(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	file := fmt.Sprintf(deskFile, d.tracker.http.URL) + "graduations: [{tool: create_issue, undo_window: 1s}]"
	d.Apply(file)
	sent := d.helper.Call("create_issue", `{"title":"Sent"}`).Want(202, `"running"`, "Not sent yet").UID()
	d.helper.Outcome(sent+"?wait=25").Want(200, `"executed"`)

	d.Apply(strings.Replace(file, "1s", "1h", 1))
	recalled := d.helper.Call("create_issue", `{"title":"Recalled"}`).Want(202, `"running"`).UID()
	d.AwaitValue("1", "SELECT count(*) FROM remit.river_job WHERE state = 'scheduled'")
	d.Admin("desk").Decide("undo", recalled, "").Want(200)
	d.Exec("UPDATE remit.river_job SET scheduled_at = now() WHERE finalized_at IS NULL")
	d.AwaitValue("0", "SELECT count(*) FROM remit.river_job WHERE finalized_at IS NULL")
	d.helper.Call("create_issue", `{"title":"Next"}`).Want(202, `"pending"`)
	d.tracker.got(t, `create_issue{"title":"Sent"}`)
}
