package language

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
)

const (
	maxLabels      = 50
	maxLabelLength = 60
)

func labelTool(table *toolbox.Schema) *toolbox.Tool {
	counts := &toolbox.Schema{Name: "counts", Type: "object", Description: "By label.", Others: toolbox.Count("", "")}
	return &toolbox.Tool{
		Name: "semanticAnalyze", Title: "Label rows by their text",
		Description: "Have a model classify rows by what a text column says: by sentiment, by theme or topic, or into given categories. " +
			"It returns the count for each label.",
		Input: toolbox.Object(table,
			toolbox.String("column", "The column to read.").Needed(),
			toolbox.String("kind", "", "sentiment", "theme", "category").Needed(),
			toolbox.List("labels", "The labels to choose from. Needed for category.", toolbox.String("", ""), maxLabels),
			records.FilterSchema("Which rows to read")),
		Result: returns(counts.Needed(), toolbox.Count("rows_empty", "How many rows had no text to label.").Needed()),
	}
}

func label(ctx context.Context, r *reader) (result exactjson.Value, err error) {
	kind := r.call.Arguments.Get("kind").Text
	labels := r.call.Arguments.Get("labels").Strings()
	for i := range labels {
		labels[i] = strings.TrimSpace(labels[i])
	}
	switch {
	case slices.ContainsFunc(labels, badLabel):
		return result, fault.Field("labels", "each must be text of 1 to %d characters", maxLabelLength)
	case len(labels) == 0 && kind == "category":
		return result, fault.Field("labels", "is required for the kind category")
	case len(labels) == 0 && kind == "sentiment":
		labels = []string{"positive", "neutral", "negative"}
	}
	if err := r.load(ctx, "column", r.call.Arguments.Get("column").Text); err != nil {
		return result, err
	}
	closed, counts, labelled := labels, map[string]int{}, 0
	position := func(answer exactjson.Value) int {
		return slices.IndexFunc(labels, func(label string) bool { return strings.ToLower(label) == labelOf(answer) })
	}
	for _, rows := range r.batches() {
		task := fmt.Sprintf("Label each row by the %s of its text, with one of %s.", kind, exactjson.Texts(labels))
		if len(closed) == 0 {
			task = fmt.Sprintf("Label each row with the theme of its text, in one to three words. Use few themes, and reuse these where they fit: %s.", exactjson.Texts(labels))
		}
		answers, err := r.ask(ctx, task, rows, []*toolbox.Schema{toolbox.String("label", "", closed...).Needed()}, func(answer exactjson.Value) error {
			if badLabel(answer.Get("label").Text) || (len(closed) > 0 && position(answer) < 0) {
				return errors.New("the label is not one that may be used")
			}
			return nil
		})
		if err != nil {
			return result, err
		}
		for _, row := range rows {
			if position(answers[row.id]) < 0 {
				labels = append(labels, labelOf(answers[row.id]))
			}
			counts[labels[position(answers[row.id])]]++
		}
		labelled += len(rows)
	}
	tally := exactjson.Value{Kind: exactjson.Object}
	for _, label := range slices.SortedStableFunc(slices.Values(labels), func(a, b string) int { return counts[b] - counts[a] }) {
		tally = tally.With(label, exactjson.Integer(counts[label]))
	}
	return result.With("counts", tally).With("rows_empty", exactjson.Integer(len(r.items)-labelled)), nil
}

// labelOf is the label in a model's answer, in lower case.
func labelOf(answer exactjson.Value) string {
	return strings.ToLower(strings.TrimSpace(answer.Get("label").Text))
}

func badLabel(label string) bool {
	return strings.TrimSpace(label) == "" || label != fault.Shorten(label, maxLabelLength)
}
