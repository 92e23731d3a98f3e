package gate

import (
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// typed is the values that an editor has spelled out. Only these may differ from the card when their edit runs at once.
type typed struct {
	// cells are those that an edited step of a table's tool sets by name.
	cells map[cell]catalog.Cell
	// inputs are the changed arguments of other tools. A script may write them anywhere.
	inputs []exactjson.Value
}

type cell struct {
	row    uuid.UUID
	column catalog.ID
}

// typed finds them, given the edited call's steps as they have run.
func (e *edit) typed(editor *policy.Access, ran []toolbox.Step, formulas []models.Binding) *typed {
	t := &typed{cells: map[cell]catalog.Cell{}}
	for i, step := range e.now {
		if step.Tool.Kind.Is().Outbound {
			continue // the words of a message vouch for no cell
		}
		earlier := e.was
		if len(e.was) == len(e.now) {
			earlier = e.was[i : i+1]
		}
		// isNew reports whether what read finds in the step was in none of the earlier ones.
		isNew := func(read func(toolbox.Step) string) bool {
			return !slices.ContainsFunc(earlier, func(old toolbox.Step) bool { return old.Tool == step.Tool && read(old) == read(step) })
		}
		table := step.Table(editor.App)
		if table == nil {
			for _, input := range step.Arguments.Items {
				if isNew(func(s toolbox.Step) string { return s.Arguments.Get(input.Key).Sorted() }) {
					t.inputs = append(t.inputs, input)
				}
			}
			continue
		}
		for _, column := range table.Columns {
			computed := slices.ContainsFunc(formulas, func(b models.Binding) bool { return slices.Contains(b.Path, column.Name) })
			if formula := step.Arguments.At("compute", column.Name); formula.Given() {
				computed = !followsFromCard(formula.Text, editor.View(table))
			}
			if !computed && isNew(func(s toolbox.Step) string { return given(s, column.Name) }) {
				t.addCells(ran[i], table, column)
			}
		}
	}
	return t
}

// given spells what a step gives a column, in each of its rows.
func given(step toolbox.Step, column string) string {
	values := exactjson.Value{Kind: exactjson.Array}
	for _, row := range step.Rows() {
		if row.Has(column) {
			values.Items = append(values.Items, row.Get(column))
		}
	}
	if formula := step.Arguments.At("compute", column); formula.Given() {
		return "compute " + formula.Text
	}
	return values.Sorted()
}

// addCells notes what a step wrote to a column. Where it gives the column nothing, only an empty cell is the editor's doing.
func (t *typed) addCells(step toolbox.Step, table *catalog.Table, column *catalog.Column) {
	set := given(step, column.Name) != "[]"
	for _, change := range step.Effect {
		if change.Table == table.ID && change.After != nil && (set || change.After[column.ID] == nil) {
			t.cells[cell{change.UID, column.ID}] = change.After[column.ID]
		}
	}
}

// has reports whether the value that a change leaves in a column is one of them.
func (t *typed) has(change delta.Change, column *catalog.Column) bool {
	written := change.After[column.ID]
	if value, found := t.cells[cell{change.UID, column.ID}]; found && catalog.SameCell(value, written) {
		return true
	}
	return slices.ContainsFunc(t.inputs, func(input exactjson.Value) bool {
		value, err := column.FromJSON(input)
		return err == nil && column.SameValue(value, written)
	})
}
