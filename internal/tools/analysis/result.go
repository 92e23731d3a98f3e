package analysis

import "remit/internal/gate/toolbox"

// figuresResult describes the rows of an aggregate, after whatever else its tool answers with.
func figuresResult(first ...*toolbox.Schema) func() *toolbox.Schema {
	row := toolbox.Object()
	row.Others = toolbox.Any("", "A group's value or a metric, by its key.")
	return toolbox.Returns(append(first, toolbox.Many("rows", "One for each group.", row).Needed(),
		toolbox.Flag("more_groups", "There are more groups than these."), toolbox.RowsLimited())...)
}

func summaryResult() *toolbox.Schema {
	frequency := toolbox.Object(toolbox.Any("value", "").Needed(), toolbox.Count("count", "").Needed())
	column := toolbox.Object(toolbox.String("name", "").Needed(), toolbox.String("type", "").Needed(), toolbox.Count("nulls", "").Needed(), toolbox.Count("distinct", ""),
		toolbox.Any("min", "Of the column's type."), toolbox.Any("max", "Of the column's type."), toolbox.Any("sum", "A number, or null."), toolbox.Any("mean", "A number, or null."),
		toolbox.Many("commonest", "", frequency))
	return toolbox.Object(append([]*toolbox.Schema{toolbox.Count("row_count", "").Needed(), toolbox.Many("columns", "", column).Needed(),
		toolbox.String("columns_cut", "Says that the later columns had no room."), toolbox.RowsLimited()}, toolbox.Withholding()...)...)
}
