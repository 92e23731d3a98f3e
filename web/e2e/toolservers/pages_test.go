package toolservers_test

import (
	"testing"

	"remit/internal/actions/audit"
	"remit/web/webtest"
)

func TestFromConnectingToApprovingInThePages(t *testing.T) {
	t.Parallel()
	s, tr := webtest.New(t), newTracker(t, false)
	s.Apply("{app: desk, name: Desk, roles: {clerk: {}}, agents: {helper: {roles: [clerk]}}}")
	s.Admin("desk")
	browser, helper := s.SignIn("admin@example.com"), s.Agent("desk", "helper")

	form := browser.Get("/settings/tool-servers").Want(200, "No tool servers yet").Follow("Connect a server")
	form = form.Press("Connect", "name", "tracker", "url", "tracker.example").Want(422).Marks("url").Holds("name", "tracker")
	server := form.Press("Connect", "url", tr.http.URL, "headers", "Authorization: Bearer {{ secrets.key }}").Want(200, "The secret key is not set")
	s.Must(s.Secrets.Set(t.Context(), audit.Actor{}, "key", trackerKey))
	server = server.Press("Check for changes").Want(200, "3 tools").Lacks(trackerKey, "is not set")

	review := server.Press("Bind to Desk").Want(200)
	review.In("tr", "delete_issue").Want(200, "unreviewed", "high")
	review = review.Press("Save levels", "risk.get_issue", "moderate").Want(200, `set the risk of tracker:get_issue to "moderate"`, "unreviewed")
	review = review.Press("Save, and confirm the rest").Want(200).Lacks("unreviewed").Holds("risk.get_issue", "moderate", "risk.delete_issue", "high")

	role := browser.Get("/apps/desk/roles/clerk").Press("Save role", "grants", "tracker:create_issue").Want(200, "gains awaitApproval, create_issue")
	role.Press("Save role").Want(200, "grant clerk tracker:create_issue")
	held := helper.Call("create_issue", `{"title":"<b>Leak</b>"}`).Want(202).UID()
	card := browser.Get("/autopilot/actions/"+held).Want(200, "create_issue on the tool server tracker", "<b>Leak</b>")
	browser.Get("/autopilot/actions/"+held+"/edit").Press("Approve", "points", "3").Want(200)
	webtest.Same(t, len(card.Texts("b")), 0)
	tr.got(t, `create_issue{"title":"<b>Leak</b>","points":3}`)

	tr.echo("create_issue", "Open an <i>urgent</i>\u200b issue.", issueSchema)
	review = review.Press("Check for changes").Want(200, "create_issue has changed, and is withheld")
	webtest.SameList(t, review.Texts("ins"), "<i>urgent</i>‹U+200B›")
	list(helper).Lacks("create_issue")
	review = review.Press("Accept the change").Want(200, "is accepted", "Save levels")
	list(helper).Want(200, "urgent")

	// A role keeps the grant of a tool that is away, and a wildcard, when it is saved.
	tr.RemoveTools("create_issue")
	review.Press("Check for changes")
	browser.Get("/apps/desk/roles/clerk").Press("Save role", "grants", "tracker:*").Press("Save role").Want(200)
	browser.Get("/apps/desk/roles/clerk").Press("Save role").Want(200, "Nothing was changed")
	webtest.SameList(t, s.App("desk").Role("clerk").Grants, "tracker:create_issue", "tracker:*")

	server.Press("Remove").Want(409, "bound to desk")
	review.Press("Unbind").Want(200, "Remove tool server tracker").Press("Make this change").Want(200, "Bind tracker")
	server.Press("Remove").Want(200, "No tool servers yet")
	webtest.SameList(t, names(helper), "findCapability")
	webtest.Same(t, s.Value("SELECT string_agg(tool, ' ' ORDER BY uid) FROM remit.actions WHERE tool LIKE 'admin.tool_server%' AND person_uid IS NOT NULL"),
		"admin.tool_server.connect admin.tool_server.accept admin.tool_server.remove")
}
