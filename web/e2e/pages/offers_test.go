package pages

import (
	"strings"
	"testing"

	"remit/web/webtest"
)

func TestAnEditInTheFormNeverLandsOnAnotherStep(t *testing.T) {
	t.Parallel()
	b := open(t)
	source := func(first, second string) string {
		const step = "  - {tool: invoices_list, filter: units = N}\n"
		return "agent: night\ntrigger: {type: user_triggered}\nsteps:\n" + strings.Replace(step, "N", first, 1) + strings.Replace(step, "N", second, 1)
	}
	b.Apply(booksFile + "playbooks: {p: {agent: night, trigger: {type: user_triggered}, steps: [{tool: invoices_list}]}}")
	page := b.admin.Get(home+"/playbooks/p").Press("Save playbook", "source", source("1", "2")).Want(200, "Saved")
	page.Press("Save playbook", "source", source("2", "1"), "steps.0.filter", "units = 9").Want(422, "take one of the two back").Holds("steps.0.filter", "units = 9")
	page.Press("Remove step 1", "source", source("2", "1")).Want(422, "take one of the two back")
	page.Press("Save playbook", "source", source("1", "3"), "steps.0.filter", "units = 9").Want(200, "Saved").Holds("steps.0.filter", "units = 9", "steps.1.filter", "units = 3")
}

func TestAKeptFormIsOnlyForWhoeverFilledItIn(t *testing.T) {
	t.Parallel()
	b := open(t)
	b.clerk()
	typing := b.admin.Get(vendors + "/new")
	b.Exec("DELETE FROM remit.sign_ins")
	login := typing.Press("Create", "values.name", "Typed").Want(200, "Your sign-in has ended")
	login.Press("Sign in", "email", "clerk@example.com", "password", webtest.Password).Want(403, "only for the person").Lacks("Typed")
	unsent := login.Press("Sign in", "email", "admin@example.com", "password", webtest.Password).Want(200, "Typed")
	sealed := unsent.In("form", "Send it now").Attributes("input", "value")[0]
	b.SignIn("clerk@example.com").Post(vendors+"/new", form("_unsent", sealed)).Want(403, "only for the person")

	b.admin.Post("/logout", nil)
	typing.Press("Create", "values.name", "Typed").Want(200, "the form was not sent").Lacks("_unsent")
	b.WantValue("3", "SELECT count(*) FROM app_books.vendors")
}

func TestPagesOfferOnlyWhatCanWork(t *testing.T) {
	t.Parallel()
	b := open(t)
	grid := b.admin.Get(invoices)
	for name, want := range map[string]string{"bOLT": "I-2", "b%": "", "b_lt": "", "bol": ""} {
		wantNumbers(t, grid.Press("Add", "column.1", "vendor_uid", "test.1", "is", "value.1", name).Want(200), want)
	}

	grid.Press("Edit selected…", "uid", firstInvoice).Holds("values.number", "")
	grid.Press("Edit selected…", "uid", firstInvoice, "uid", secondInvoice).Holds("values.amount", "").Lacks(`"values.number"`)

	const cascade, nullify = "Delete what refers to it too", "Empty the references"
	asked := b.admin.Get(vendors+"/rows/"+acme).Press("Delete…").Want(200, cascade, nullify)
	b.admin.Get(vendors+"/design").Press("Drop the table…").Want(409, "This cannot be removed yet").Lacks("Nothing has changed yet")
	b.Apply(strings.Replace(booksFile, "  invoices:\n", "  invoices:\n    locks: [delete]\n", 1))
	asked.Press(cascade).Lacks(cascade, nullify)
}
