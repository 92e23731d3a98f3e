package slackbot

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/slack-go/slack/slackutilsx"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/models"
)

const (
	// maxParagraph is Slack's limit for a section. The others keep a message short enough to be read whole.
	maxParagraph  = 3000
	maxParagraphs = 15
	maxText       = 6000
)

// linkOnly says why a card's content stays out of Slack. It is empty if a message can show all that a decision rests on.
func linkOnly(card *actionlog.Card) string {
	switch a := &card.Action; {
	case a.Risk == models.High:
		return "It is high risk."
	case a.Kind.Is().Answered:
		return "It is a question."
	case card.Withdrawn:
		return "It needs what a change of schema has withdrawn."
	case card.Silent != "":
		return "Its source does not answer."
	case card.PartHidden || card.CallHidden:
		return "Part of it is hidden from you."
	case card.Confidential:
		return "It may hold confidential data."
	case a.Status == models.Pending && warns(card):
		return "Its card carries a warning."
	case card.Partial || len(card.Changes) > maxParagraphs || !fits(paragraphs(card)):
		return "It is too long to show here."
	}
	return ""
}

// warns reports whether a card has a warning that paragraphs leaves out.
func warns(card *actionlog.Card) bool {
	moved := slices.ContainsFunc(card.Changes, func(row actionlog.RowChange) bool {
		return row.Gone || slices.ContainsFunc(row.Fields, func(field actionlog.FieldChange) bool { return field.Moved })
	})
	return moved || card.Outdated || card.OverBudget || len(card.Causes) > 0 || card.Action.Error != nil || len(card.Changes)+len(card.Facts) == 0 ||
		slices.ContainsFunc(card.Facts, func(fact actionlog.Fact) bool { return fact.Label == actionlog.SenderFact })
}

func fits(paragraphs []string) bool {
	total := 0
	for _, text := range paragraphs {
		size := len(slackutilsx.EscapeMessage(text))
		if total += size; size > maxParagraph {
			return false
		}
	}
	return len(paragraphs) <= maxParagraphs && total <= maxText
}

// paragraphs is a held call in words.
func paragraphs(card *actionlog.Card) []string {
	a := &card.Action
	all := []string{oneLine(actionlog.Who(a) + " wants to " + card.Headline)}
	if a.Reasoning != "" {
		all = append(all, "The agent says why: "+strconv.QuoteToGraphic(a.Reasoning))
	}
	for _, edit := range card.Edits {
		all = append(all, lines(append([]string{edit.By + " edited this call."}, edit.Lines...)))
	}
	if len(card.Edits) == 0 && card.Edited {
		all = append(all, "A person has edited this call.")
	}
	for _, row := range card.Changes {
		all = append(all, difference(row))
	}
	for _, fact := range card.Facts {
		all = append(all, oneLine(fact.Label)+": "+strconv.QuoteToGraphic(fact.Text))
	}
	if card.NoUndo != "" {
		all = append(all, oneLine("If approved, this cannot be undone. "+card.NoUndo))
	}
	return append(all, lines(append([]string{"Why it waits: " + a.Reason}, quorum(card.Quorum)...)))
}

func quorum(q actionlog.Quorum) (all []string) {
	for _, rule := range q.Rules {
		all = append(all, "Rule "+rule.Name+": "+cmp.Or(rule.Words, "it has since been removed."))
	}
	for _, approval := range q.Approvals {
		line := "Approved by " + approval.By
		if approval.Note != "" {
			line += ": " + strconv.QuoteToGraphic(approval.Note)
		}
		all = append(all, line)
	}
	if len(q.Awaited) > 0 {
		all = append(all, "Awaited: "+strings.Join(q.Awaited, "; "))
	}
	return all
}

func difference(row actionlog.RowChange) string {
	all := []string{catalog.Words(string(row.Op)) + " " + row.Table.Noun() + " " + strconv.QuoteToGraphic(row.Label)}
	for _, field := range row.Fields {
		if !field.Changed {
			continue
		}
		name := field.Column.Name
		if field.Column.Type == catalog.TypeReference {
			name = field.Column.Thing()
		}
		before, after := value(field.Column, field.Before, field.BeforeLabel), value(field.Column, field.After, field.AfterLabel)
		change := map[catalog.Op]string{catalog.Create: after, catalog.Update: before + " → " + after, catalog.Delete: before}[row.Op]
		all = append(all, "• "+catalog.Words(name)+": "+change)
	}
	if len(all) == 1 {
		all = append(all, "No value differs.")
	}
	return lines(all)
}

// value quotes whatever could pass for the message's own words.
func value(column *catalog.Column, cell catalog.Cell, label string) string {
	switch {
	case cell == nil:
		return "null"
	case column.Type == catalog.TypeReference && label == "":
		return "a row that is hidden from you, or gone"
	case column.Type.Is().Numeric:
		return *cell
	}
	return strconv.QuoteToGraphic(cmp.Or(label, *cell))
}

func lines(texts []string) string {
	for i, text := range texts {
		texts[i] = oneLine(text)
	}
	return strings.Join(texts, "\n")
}

// oneLine keeps a text from starting a line of its own, or turning the direction of what follows.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// ending says what has become of a call that no longer waits.
func ending(card *actionlog.Card) string {
	a := &card.Action
	var approvers []string
	for _, approval := range card.Approvals {
		approvers = append(approvers, approval.By)
	}
	approved := "Approved by " + cmp.Or(strings.Join(approvers, " and "), a.DecidedBy) + ". "
	switch {
	case a.Status == models.Skipped:
		return "Skipped by " + a.DecidedBy + ". It did not run."
	case a.Status == models.Cancelled:
		return "It was cancelled, and did not run."
	case a.Status == models.Expired, a.DecidedBy == "" && a.Kind.Is().Answered:
		return "It expired: nobody decided in time."
	case a.Kind.Is().Answered:
		return "Answered by " + a.DecidedBy + "."
	case a.Status == models.Executed:
		return approved + "It ran."
	case a.Status == models.Running:
		return approved + "It is under way."
	case a.Status == models.Undone:
		return approved + "It has since been undone."
	case a.Status == models.Failed:
		return approved + "It failed, and Remit says why."
	case a.Status == models.Unknown && a.DecidedBy == "":
		return "Remit has been restored from a backup, and whether this has taken effect is not known."
	case a.Status == models.Unknown:
		return approved + "Whether it took effect is not known."
	}
	return "It no longer waits."
}
