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

// causesOf puts the marks that have held an action in words that a viewer may see: the untrusted first, and each label's oldest first.
func causesOf(action *models.Action, viewer *policy.Access) (causes []Cause) {
	if !action.Marks.Has(models.Untrusted) {
		return nil
	}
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

// holdsConfidential goes by the card's columns, by the names of its rows, and by what the call has read or quotes.
func (c *Card) holdsConfidential(action *models.Action, app *catalog.App) bool {
	ids := slices.Clone(action.Named)
	if action.Used != nil {
		ids = append(ids, action.Used.Columns...)
	}
	add := func(columns ...*catalog.Column) {
		for _, column := range columns {
			ids = append(ids, int32(column.ID))
		}
	}
	// Thousands of rows have a few tables and columns between them.
	labelled, changed := map[catalog.ID]*catalog.Table{}, map[catalog.ID]*catalog.Column{}
	for _, row := range c.Changes {
		labelled[row.Table.ID] = row.Table
		for _, field := range row.Fields {
			if field.Changed {
				changed[field.Column.ID] = field.Column
			}
		}
	}
	for _, column := range changed {
		add(column)
		if target := app.Table(column.Table); target != nil {
			labelled[target.ID] = target
		}
	}
	for _, table := range labelled {
		add(catalog.LabellingBy(table.AllColumns()).Columns()...)
	}
	return action.Marks.Has(models.Confidential) || slices.ContainsFunc(app.Tables, func(table *catalog.Table) bool {
		return slices.ContainsFunc(table.Sensitive.Confidential, func(name string) bool {
			return table.Column(name) != nil && slices.Contains(ids, int32(table.Column(name).ID))
		})
	})
}
