package actionlog

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// maxEditLines is how many of an edit's differences are spelled out.
const maxEditLines = 20

// Edit is one person's change to a held call, as a card shows it.
type Edit struct {
	By string    `json:"by"`
	At time.Time `json:"at"`
	// Revision is the one that they edited.
	Revision int `json:"revision"`
	// Lines say what they changed: "values.amount: 20 → 20000".
	Lines []string `json:"lines,omitempty"`
}

// editsOf returns the edits among some decisions.
func editsOf(decisions []*models.Decision) (edits []Edit) {
	for _, d := range decisions {
		if d.Verb == models.Edit {
			edits = append(edits, Edit{d.Person, d.CreatedAt.UTC(), d.Revision, d.Changes})
		}
	}
	return edits
}

// Differences says in lines how two versions of a call's arguments differ.
func Differences(before, after exactjson.Value) []string {
	lines := differences(nil, nil, before, after)
	if more := len(lines) - maxEditLines; more > 0 {
		return append(lines[:maxEditLines], "and "+strconv.Itoa(more)+" more")
	}
	return lines
}

func differences(lines, path []string, before, after exactjson.Value) []string {
	switch {
	case before.Kind == exactjson.Object && after.Kind == exactjson.Object:
		for _, member := range after.Items {
			if !before.Has(member.Key) {
				lines = append(lines, difference(append(path, member.Key), "not set", member.String()))
			} else {
				lines = differences(lines, append(path, member.Key), before.Get(member.Key), member)
			}
		}
		for _, member := range before.Items {
			if !after.Has(member.Key) {
				lines = append(lines, difference(append(path, member.Key), member.String(), "not set"))
			}
		}
	case before.Kind == exactjson.Array && after.Kind == exactjson.Array && len(before.Items) == len(after.Items):
		for i, item := range after.Items {
			lines = differences(lines, append(slices.Clip(path), strconv.Itoa(i)), before.Items[i], item)
		}
	case before.Sorted() != after.Sorted():
		lines = append(lines, difference(path, before.String(), after.String()))
	}
	return lines
}

func difference(path []string, before, after string) string {
	return strings.Join(path, ".") + ": " + fault.Shorten(before, 200) + " → " + fault.Shorten(after, 200)
}
