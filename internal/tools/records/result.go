package records

import (
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
)

// resultOf describes what one of a table's tools answers with.
func resultOf(view *policy.View, op catalog.Op) func() *toolbox.Schema {
	return func() *toolbox.Schema {
		row := func() *toolbox.Schema { return rowResult(view) }
		chosen := row()
		chosen.Property("uid").Required = false // fields may leave it out
		if len(view.Followable()) > 0 {
			chosen.Others = toolbox.Any("", "A field that follows a reference.")
		}
		switch op {
		case catalog.List:
			return ListResult(chosen)
		case catalog.Get:
			return withCuts(chosen.As("row", "").Needed())
		case catalog.Create:
			return withCuts(RowCount(), row().As("row", "If values was given."), toolbox.Many("rows", "If rows was given.", row()),
				toolbox.Count("created", "With match: how many rows are new."), toolbox.Count("updated", "With match: how many matched."),
				toolbox.String("rows_cut", "Says that the later rows show only their uids."))
		case catalog.Update:
			return withCuts(RowCount(), row().As("row", "If uid was given."))
		case catalog.Delete:
		}
		return toolbox.Object(RowCount())
	}
}

// RowCount describes the count in the result of a write.
func RowCount() *toolbox.Schema {
	return toolbox.Count("count", "How many rows were written.").Needed()
}

// ListResult describes a page of some rows.
func ListResult(row *toolbox.Schema) *toolbox.Schema {
	return withCuts(toolbox.Many("rows", "", row).Needed(), toolbox.String("next_cursor", "Given if there are more."), toolbox.RowsLimited())
}

// withCuts describes a result in which long cells may be cut short, and confidential columns left out.
func withCuts(properties ...*toolbox.Schema) *toolbox.Schema {
	cut := toolbox.Object(toolbox.String("uid", "").Needed(), toolbox.String("column", "").Needed(), toolbox.Count("next_offset", "Where the rest begins.").Needed())
	properties = append(properties, toolbox.Withholding()...)
	return toolbox.Object(append(properties, toolbox.Many("cut", "The cells that were cut short.", cut), toolbox.String("hint", "How to get their rest."))...)
}

// rowResult describes a row as the caller sees it. Only its uid is sure to be there, and that is all that someone
// gets who may not read the table.
func rowResult(view *policy.View) *toolbox.Schema {
	row := toolbox.Object(toolbox.String("uid", "").Needed())
	for _, column := range view.Columns {
		if column.ID != catalog.UIDColumn && view.Readable() {
			row.Properties = append(row.Properties, cellResult(column))
		}
	}
	return row
}

func cellResult(column *catalog.Column) *toolbox.Schema {
	cell := toolbox.ForColumn(column).As(column.Name, column.Description)
	// An attached table's reference is null where its target is hidden.
	cell.Required, cell.Nullable = false, !column.Builtin() && (!column.Required || column.Type.Is().Link)
	switch {
	case cell.Items != nil:
		item := &toolbox.Schema{AnyOf: []*toolbox.Schema{cell.Items.OrNull(), toolbox.Many("", "Of several dimensions.", toolbox.Any("", ""))}}
		cell.AnyOf = []*toolbox.Schema{toolbox.Many("", "", item).OrNull(), toolbox.String("", "A piece of its JSON, if it was cut.")}
		cell.Type, cell.Items = "", nil
	case cell.Type == "integer":
		cell.Format = "int64"
	}
	return cell
}
