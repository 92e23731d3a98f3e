package graduation

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/platform/expect"
	"remit/models"
)

func times(n int, action models.Action) []*models.Action {
	return slices.Repeat([]*models.Action{&action}, n)
}

func mail(status models.Status, playbook string, to ...string) models.Action {
	return models.Action{Tool: catalog.SendEmail, Status: status, Playbook: playbook, Recipients: to}
}

func TestARecordIsCleanAfter20DecisionsOfWhich90PercentWereUnchanged(t *testing.T) {
	approved, edited := mail(models.Executed, "", "a@acme.example"), mail(models.Executed, "", "a@acme.example")
	edited.OriginalArguments = "{}"
	for _, c := range []struct {
		name    string
		good    int
		bad     []*models.Action
		percent int
		clean   bool
	}{
		{"none", 0, nil, 0, false},
		{"19", 19, nil, 100, false},
		{"20", 20, nil, 100, true},
		{"18 of 20", 18, times(2, edited), 90, true},
		{"three edits", 17, times(3, edited), 85, false},
		{"three skips", 17, times(3, mail(models.Skipped, "", "a@acme.example")), 85, false},
		{"three undos", 17, times(3, mail(models.Undone, "", "a@acme.example")), 85, false},
		{"89.9% is not rounded up", 899, times(101, edited), 89, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			history := &History{app: &catalog.App{}, actions: append(times(c.good, approved), c.bad...)}
			record := history.Of(&catalog.Graduation{Tool: catalog.SendEmail})
			expect.Same(t, record.Percent(), c.percent)
			expect.Same(t, record.Clean(), c.clean)
			expect.Same(t, record.Warning() == "", c.clean)
			expect.Same(t, len(record.Regrets), len(c.bad))
		})
	}
}

func TestARecordCountsOnlyWhatItsGraduationWouldHaveLetRun(t *testing.T) {
	history := &History{
		app:     &catalog.App{Tables: []*catalog.Table{{ID: 10, Name: "invoices", Columns: []*catalog.Column{{ID: 11, Name: "amount", Type: catalog.TypeDecimal}}}}},
		effects: map[uuid.UUID]delta.Effect{},
		actions: slices.Concat(
			times(1, mail(models.Executed, "remind", "a@acme.example")), times(2, mail(models.Executed, "", "b@acme.example")),
			times(4, mail(models.Executed, "", "a@acme.example", "a@globex.example")),
			times(1, models.Action{Tool: "invoices_update", RowCount: 26}), times(1, models.Action{Tool: "invoices_update", RowCount: 1})),
	}
	for _, amount := range []string{"5", "500"} {
		action := &models.Action{UID: models.NewUID(), Tool: "invoices_update", RowCount: 1, Arguments: "{}"}
		history.actions = append(history.actions, action)
		history.effects[action.UID] = delta.Effect{{Table: 10, Before: catalog.Row{11: nil}, After: catalog.Row{11: &amount}}}
	}
	for _, c := range []struct {
		graduation catalog.Graduation
		want       int
	}{
		{catalog.Graduation{Tool: catalog.SendEmail}, 7},
		{catalog.Graduation{Tool: catalog.SendEmail, Playbook: "remind"}, 1},
		{catalog.Graduation{Tool: catalog.SendEmail, Recipients: []string{"acme.example"}}, 3},
		{catalog.Graduation{Tool: catalog.SendEmail, Recipients: []string{"globex.example"}}, 0},
		{catalog.Graduation{Tool: catalog.SendSlack}, 0},
		{catalog.Graduation{Tool: "invoices_update"}, 3},
		{catalog.Graduation{Tool: "invoices_update", When: "values.amount < 100"}, 1},
	} {
		expect.Same(t, fmt.Sprint(&c.graduation, history.Of(&c.graduation).Decisions), fmt.Sprint(&c.graduation, c.want))
	}
}

func TestRecordsAreByClassOfRecipientMostDecisionsFirst(t *testing.T) {
	history := &History{app: &catalog.App{}, actions: slices.Concat(
		times(1, mail(models.Executed, "", "a@globex.example")), times(2, mail(models.Executed, "", "a@acme.example", "b@acme.example")),
		times(1, mail(models.Skipped, "", "c@acme.example")), times(30, models.Action{Tool: "applyChanges"}), times(30, models.Action{Tool: catalog.AskHuman}),
		times(30, models.Action{Tool: "invoices_update", RowCount: 26}))}
	var got []string
	for _, record := range history.Records() {
		got = append(got, fmt.Sprint(record.Tool, record.Recipients, record.Tier, " ", record.Decisions))
	}
	expect.SameList(t, got, "send_email[@acme.example]auto_with_undo 3", "send_email[@globex.example]auto_with_undo 1")
}

func TestNothingIsSuggestedThatIsGraduatedAlready(t *testing.T) {
	for _, c := range []struct {
		name, playbook string
		existing       catalog.Graduation
		want           bool
	}{
		{"another tool is", "remind", catalog.Graduation{Tool: catalog.SendSlack}, true},
		{"another domain is", "remind", catalog.Graduation{Tool: catalog.SendEmail, Recipients: []string{"globex.example"}}, true},
		{"another playbook is", "remind", catalog.Graduation{Tool: catalog.SendEmail, Playbook: "thank"}, true},
		{"only some of its calls are", "remind", catalog.Graduation{Tool: catalog.SendEmail, When: "subject = 'a'"}, true},
		{"one address of its domain is", "", catalog.Graduation{Tool: catalog.SendEmail, Recipients: []string{"a@acme.example"}}, true},
		{"its domain is, among others", "remind", catalog.Graduation{Tool: catalog.SendEmail, Recipients: []string{"globex.example", "ACME.example"}}, false},
		{"the whole tool is", "remind", catalog.Graduation{Tool: catalog.SendEmail}, false},
		{"its playbook is", "remind", catalog.Graduation{Tool: catalog.SendEmail, Playbook: "remind"}, false},
		{"it is, at another tier", "", catalog.Graduation{Tool: catalog.SendEmail, Recipients: []string{"acme.example"}, Tier: catalog.DraftAndApprove}, false},
		{"its playbook is gone", "removed", catalog.Graduation{Tool: catalog.SendSlack}, false},
	} {
		history := &History{
			app:     &catalog.App{Graduations: []*catalog.Graduation{&c.existing}, Playbooks: []*catalog.Playbook{{Name: "remind"}}},
			actions: times(20, mail(models.Executed, c.playbook, "a@acme.example")),
		}
		expect.Same(t, fmt.Sprint(c.name, history.Suggested(history.Records()[0])), fmt.Sprint(c.name, c.want))
	}
}
