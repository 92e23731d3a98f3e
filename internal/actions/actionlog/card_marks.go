package actionlog

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

// Cause is one of the reads for which a call was held.
type Cause struct {
	Label models.Label `json:"label"`
	// Read says what was read: "tickets.body".
	Read []string `json:"read"`
	// Action is the read. It is nil for what the agent's program put in its prompt.
	Action *uuid.UUID `json:"action_uid,omitempty"`
}

// causesOf puts an action's marks in words that a viewer may see: the untrusted first, and each label's oldest first.
func causesOf(action *models.Action, viewer *policy.Access) (causes []Cause) {
	for _, mark := range slices.Sorted(maps.Keys(action.Marks)) {
		label, origin := mark.Split()
		by := action.Marks[mark]
		at := slices.IndexFunc(causes, func(c Cause) bool { return c.Label == label && *c.Action == by })
		if at < 0 {
			at, causes = len(causes), append(causes, Cause{Label: label, Action: &by})
		}
		if words := originInWords(origin, viewer); !slices.Contains(causes[at].Read, words) {
			causes[at].Read = append(causes[at].Read, words)
		}
	}
	slices.SortFunc(causes, func(a, b Cause) int { return cmp.Or(cmp.Compare(b.Label, a.Label), compareUIDs(*a.Action, *b.Action)) })
	for i, cause := range causes {
		if *cause.Action == uuid.Nil {
			causes[i].Action = nil
		}
	}
	return causes
}

func originInWords(origin models.Origin, viewer *policy.Access) string {
	switch sort, name := origin.Split(); sort {
	case models.FromColumn:
		id, _ := strconv.ParseInt(name, 10, 32) // no column has the id 0
		for _, view := range viewer.Tables(catalog.Ops()...) {
			if column := view.Table.ColumnByID(viewer.App.Successor(catalog.ID(id))); column != nil && view.Sees(column.ID) {
				return view.Table.Name + "." + column.Name
			}
		}
		return "a column that is hidden from you, or gone"
	case models.FromServer:
		return "an answer of the tool server " + name
	case models.FromEndpoint:
		return "an answer of the endpoint " + name
	case models.FromHost:
		return "an answer to " + catalog.CallExternal
	case models.FromPrompt:
		return "text that its program put in the prompt"
	case models.FromAnywhere:
	}
	return "an earlier result, which could hold anything"
}
