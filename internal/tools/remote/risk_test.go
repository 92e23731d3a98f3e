package remote

import (
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/models"
)

func TestRiskStartsFromTheWorstWordOfTheName(t *testing.T) {
	for want, names := range map[models.Risk]string{
		models.Low:      "get_issue listIssues slack_list_channels read-file issues.search get_post get_payment GET_USER getURL",
		models.Moderate: "create_issue write_file get_or_create_user updateReadingList move_file",
		models.High: "delete_issue send_email pay_invoice execute_query get_and_delete getURLThenDelete list_and_frobnicate " +
			"post_status email_list run_search echo frobnicate target budget _ 获取",
	} {
		for name := range strings.FieldsSeq(names) {
			if got := StartingRisk(name, catalog.ToolDefinition{}); got != want {
				t.Errorf("%s starts %s, want %s", name, got, want)
			}
		}
	}
}

func TestHintsRaiseTheRiskAndNeverLowerIt(t *testing.T) {
	for _, c := range []struct {
		name  string
		hints catalog.ToolDefinition
		want  models.Risk
	}{
		{"delete_issue", catalog.ToolDefinition{ReadOnly: true}, models.High},
		{"create_issue", catalog.ToolDefinition{ReadOnly: true}, models.Moderate},
		{"delete_issue", catalog.ToolDefinition{Writes: true}, models.High},
		{"get_issue", catalog.ToolDefinition{Writes: true}, models.Moderate},
		{"get_issue", catalog.ToolDefinition{ReadOnly: true, Destructive: true}, models.High},
	} {
		if got := StartingRisk(c.name, c.hints); got != c.want {
			t.Errorf("%s with %q starts %s, want %s", c.name, Hints(c.hints), got, c.want)
		}
	}
}
