package playbooks

import "testing"

func TestTheTasksTableIsLoggedAsRemitsOwnDoing(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.auto.Call("create_task", `{"title": "Call Ann"}`).Want(200)
	w.WantValue("Remit remit Made by Remit, for the first call of create_task.",
		"SELECT concat_ws(' ', person, via, reason) FROM remit.actions WHERE tool = 'admin.app.change'")
}
