package toolservers_test

import (
	"fmt"
	"testing"

	"remit/internal/actions/audit"
)

func TestAQueuedCallWaitsOutAPause(t *testing.T) {
	d := openDesk(t, newTracker(t, false))
	d.Apply(fmt.Sprintf(deskFile, d.tracker.http.URL) + "graduations: [{tool: create_issue, undo_window: 1h}]")
	queued := d.helper.Call("create_issue", `{"title":"Later"}`).Want(202, `"running"`).UID()
	d.AwaitValue("1", "SELECT count(*) FROM remit.river_job WHERE state = 'scheduled'")
	d.Must(d.Apps.PauseAll(t.Context(), audit.Actor{}, true))
	d.Exec("UPDATE remit.actions SET send_at = now() WHERE uid = $1", queued)
	d.Exec("UPDATE remit.river_job SET state = 'available', scheduled_at = now() WHERE finalized_at IS NULL")
	d.AwaitValue("1", "SELECT count(*) FROM remit.river_job WHERE (metadata->'snoozes')::int > 1")
	d.tracker.got(t)

	d.Must(d.Apps.PauseAll(t.Context(), audit.Actor{}, false))
	d.helper.Outcome(queued+"?wait=25").Want(200, `"executed"`)
	d.tracker.got(t, `create_issue{"title":"Later"}`)
}
