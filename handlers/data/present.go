package data

import (
	"remit/internal/work/browse"
	views "remit/views/data"
)

func rowsOf(grid *browse.Grid, selection browse.Selection) *views.Rows {
	return &views.Rows{
		View: grid.View, Rows: grid.Rows, Labels: grid.Labels, Previous: grid.Previous, Next: grid.Next,
		Count: grid.Count, More: grid.More, Totals: grid.Totals, Shown: selection.Shown(grid.View),
	}
}

func recordOf(row *browse.Row) *views.Record {
	record := &views.Record{View: row.View, UID: row.UID, Cells: row.Cells, Labels: row.Labels}
	for _, related := range row.Related {
		record.Related = append(record.Related, views.Related{Grid: rowsOf(related.Grid, browse.Selection{}), Column: related.Column})
	}
	return record
}
