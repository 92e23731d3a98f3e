package appfile_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/apps/appfile"
	"remit/internal/platform/expect"
)

const commented = `# c1 the top

agent: bot # c2
trigger: {type: data_change, collection: bills, on: [create]} # c3
steps: # c4
  # c5 about the list
  - tool: bills_list # c6
    fields: [a, b] # c7
    as: found

  # c8 about the loop
  - for_each: "{{ found.rows }}"
    as: bill
    steps:
      - {tool: bills_get, uid: "{{ bill.uid }}"} # c9
      - tool: send_email
        to: # c10
          - a@example.com # c11
          - b@example.com
        body: | # c12
          # no comment
          Text
        # c13 after it
guardrails:
  scope: [
    bills, # c14
  ]
# c15 the end
`

func TestCommentsOutliveAChange(t *testing.T) {
	for _, test := range []struct {
		name   string
		change func(*catalog.Playbook)
		// lost are the comments of what the change removes, and together a comment with what it must stay beside.
		lost     []string
		together string
	}{
		{name: "a value", change: func(p *catalog.Playbook) { p.Agent = "other" }, together: "agent: other # c2"},
		{name: "a rename", change: func(p *catalog.Playbook) { p.Steps[0].Tool, p.Trigger.Collection = "dues_list", "dues" }, together: "tool: dues_list # c6"},
		{name: "a move", change: func(p *catalog.Playbook) { slices.Reverse(p.Steps) }, together: "# c8 about the loop\n- for_each"},
		{name: "a new first step", change: func(p *catalog.Playbook) { p.Steps = slices.Insert(p.Steps, 0, &catalog.Step{}) }, together: "# c5 about the list\n- tool: bills_list"},
		{name: "a removal", change: func(p *catalog.Playbook) { p.Steps = p.Steps[1:] }, lost: []string{"c5", "c6", "c7"}},
		{name: "lines in brackets", change: func(p *catalog.Playbook) { p.Steps[1].Steps[0].Arguments = `{"uid":"a\n# b, c}","x":{"y":[1]}}` }},
		{name: "lines in place of a word", change: func(p *catalog.Playbook) { p.Agent = "a\nb" }},
		{name: "a word in place of a list", change: func(p *catalog.Playbook) { p.Steps[1].Steps[1].Arguments = `{"to":"a","body":"b"}` }, lost: []string{"c11"}},
		{name: "a mapping in place of lines", change: func(p *catalog.Playbook) { p.Steps[1].Steps[1].Arguments = `{"to":["a@example.com"],"body":{"a":1}}` }},
	} {
		t.Run(test.name, func(t *testing.T) {
			p, _, err := appfile.ParsePlaybook("p", []byte(commented))
			expect.NoError(t, err)
			p.Source = commented
			text, err := appfile.PlaybookText(p)
			expect.NoError(t, err)
			expect.Same(t, text, commented)

			test.change(p)
			text, err = appfile.PlaybookText(p)
			expect.NoError(t, err)
			again, _, err := appfile.ParsePlaybook("p", []byte(text))
			if err != nil {
				t.Fatalf("%v in\n%s", err, text)
			}
			got, _ := appfile.ExportPlaybook(again)
			want, _ := appfile.ExportPlaybook(p)
			expect.Same(t, string(got), string(want))
			for _, comment := range regexp.MustCompile(`c\d+`).FindAllString(commented, -1) {
				if kept := regexp.MustCompile(`# ` + comment + `\b`).MatchString(text); kept == slices.Contains(test.lost, comment) {
					t.Errorf("%s: kept is %v in\n%s", comment, kept, text)
				}
			}
			if !strings.Contains(text, test.together) {
				t.Errorf("no %q in\n%s", test.together, text)
			}
		})
	}
}
