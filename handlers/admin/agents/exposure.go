package agents

import (
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/models"
	views "remit/views/admin"
)

// exposureOf works out what a text that an outsider wrote could have an agent do. It is advice, and goes by names where
// there are no labels yet.
func exposureOf(rights *gate.Rights) (e views.Exposure) {
	e.Labelled, e.Scope = rights.App.HasLabels(), rights.ScopeNames()
	for _, view := range reachable(rights) {
		table := view.Table
		visible := func(columns []string) (names []string) {
			for _, name := range columns {
				if catalog.Named(view.Columns, name) != nil {
					names = append(names, table.Name+"."+name)
				}
			}
			return names
		}
		suggested := table.SuggestLabels()
		e.Untrusted, e.Confidential = append(e.Untrusted, visible(table.Sensitive.Untrusted)...), append(e.Confidential, visible(table.Sensitive.Confidential)...)
		e.LooksUntrusted, e.LooksConfidential = append(e.LooksUntrusted, visible(suggested.Untrusted)...), append(e.LooksConfidential, visible(suggested.Confidential)...)
		if !view.Confined() {
			e.Unscoped = append(e.Unscoped, table.Name)
		}
	}
	for _, tool := range rights.Tools().All {
		if answersOutsiders(rights.App, tool) {
			e.Outside = append(e.Outside, tool.Name)
		}
		if runsMisled(rights, tool, e.Labelled) {
			e.Unattended = append(e.Unattended, tool.Name)
		}
	}
	return e
}

// reachable lists the tables that an agent can read: as one of its scripts does, if that names the table, or else as it does itself.
func reachable(rights *gate.Rights) (all []*policy.View) {
	var scripts strings.Builder
	for _, tool := range rights.Tools().All {
		if tool.Kind == models.KindScript {
			scripts.WriteString(strings.ReplaceAll(rights.App.Endpoint(tool.Endpoint).Script, "'", `"`))
		}
	}
	for _, table := range rights.App.Tables {
		if strings.Contains(scripts.String(), `"`+table.Name+`"`) {
			all = append(all, rights.Authority().View(table))
		} else if view := rights.View(table); view.Readable() {
			all = append(all, view)
		}
	}
	return all
}

func answersOutsiders(app *catalog.App, tool *toolbox.Tool) bool {
	return tool.Kind == models.KindRequest || tool.Answers != "" && !app.AnswersOf(tool.Answers).Trusted
}

// runsMisled reports whether some call of a tool would write or send unattended once its agent has read untrusted text.
func runsMisled(rights *gate.Rights, tool *toolbox.Tool, labelled bool) bool {
	// A chart stays in the app, and a changeset or an undo does only what the agent's other tools can.
	if is := tool.Kind.Is(); is.ReadOnly || is.Answered || slices.Contains([]models.Kind{models.KindDraft, models.KindChart, models.KindChangeset, models.KindUndo}, tool.Kind) {
		return false
	}
	call := policy.Case{Risk: tool.Risk, Kind: tool.Kind}
	if labelled {
		call.Marks = models.Marks{models.Untrusted.From(models.FromPrompt): uuid.Nil}
	}
	for _, g := range rights.App.Graduations {
		if g.Tool == tool.Name && g.Playbook == "" && g.Tier != catalog.DraftAndApprove {
			call.Covering = append(call.Covering, g)
		}
	}
	return rights.Judge(call).Runs
}
