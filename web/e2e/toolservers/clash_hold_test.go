package toolservers_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHoldOutlivesAClashThatRenamesItsTool(t *testing.T) {
	tr, wiki := newTracker(t, false), newTracker(t, false)
	d := openDesk(t, tr)
	file := fmt.Sprintf(deskFile, tr.http.URL) + "graduations: [{tool: create_issue, tier: draft_and_approve}]"
	d.Apply(file)
	d.Apply(strings.Replace(file, "roles:\n", "  wiki: {url: '"+wiki.http.URL+"', headers: {Authorization: 'Bearer {{ secrets.tracker_key }}'}}\nroles:\n", 1))
	d.Must(d.Remote.Discover(t.Context(), "wiki"))
	d.Agent("desk", "trusted").Call("tracker_create_issue", `{"title": "Leak"}`).Want(202, `"pending"`)
	tr.got(t)
}
