package tables_test

import (
	"strings"
	"testing"

	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/fault"
)

// question reads groups and metrics with spaces between them. A metric is written op:column.
func question(groups, metrics string) tables.Question {
	q := tables.Question{GroupBy: strings.Fields(groups)}
	for metric := range strings.FieldsSeq(metrics) {
		op, column, _ := strings.Cut(metric, ":")
		q.Metrics = append(q.Metrics, tables.Metric{Op: op, Column: column})
	}
	return q
}

// figures answers a question about the rows that pass a filter, in at most limit groups.
func (w *world) figures(v *policy.View, q tables.Question, filter string, limit int) string {
	w.Helper()
	plan, err := tables.Plan(v, q)
	w.must(err)
	plan.Filter, plan.Limit = w.query(v, filter, "").Filter, limit
	rows, err := w.session().Aggregate(w.Context(), v, plan)
	w.must(err)
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			if cells[j] = null; cell != nil {
				cells[j] = w.nameOf(*cell)
			}
		}
		lines[i] = strings.Join(cells, "|")
	}
	return strings.Join(lines, " ")
}

func TestAggregates(t *testing.T) {
	onEveryStorage(t, cases{
		"figures are exact": func(w *world) {
			for _, c := range []struct{ groups, metrics, filter, want string }{
				{"", "", "", "5"},
				{"", "count:amount count_distinct:amount count:details count_distinct:vendor_uid", "", "4|3|1|3"},
				{"", "sum:amount avg:amount min:amount", "", "995.10|248.775|-5"},
				{"", "sum:units max:units", "", "9007199254741009|9007199254740993"},
				{"", "min:due max:received", "", "2025-12-31|2026-03-15T12:00:00.000001Z"},
				{"", "min:status max:status max:vendor.name", "", "draft|closed|Dusk"},
				{"", "count sum:amount avg:amount min:due max:status", "amount > 1000", "0|0|NULL|NULL|NULL"},
				{"owner", "count sum:amount", "", "ann|2|495.00 bob|2|500.10 NULL|1|0"},
				{"status", "", "", "draft|1 open|2 closed|1 NULL|1"},
				{"sent", "", "", "false|2 true|2 NULL|1"},
				{"vendor.region owner", "", "amount > 0", "north|ann|1 north|bob|1 south|bob|1"},
				{"vendor_uid", "", "amount = 500", "Acme|2"},
				{"owner", "", "amount > 1000", ""},
				{"due:month", "", "", "2025-12-01|1 2026-01-01|1 2026-02-01|1 2026-03-01|1 NULL|1"},
				{"due:week", "", "due > '2026-01-01'", "2026-01-26|2 2026-03-09|1"},
				{"due:quarter due:YEAR", "", "due IS NOT NULL", "2025-10-01|2025-01-01|1 2026-01-01|2026-01-01|3"},
			} {
				w.try(c.groups+" "+c.metrics, func(w *world) {
					w.want(w.figures(view(w.admin, "invoices"), question(c.groups, c.metrics), c.filter, 100), c.want)
				})
			}
		},
		"a sum of integers does not overflow": func(w *world) {
			w.update(w.admin, "invoices", "I-1 I-2", set{"units": "9223372036854775807"}).ok()
			w.want(w.figures(view(w.admin, "invoices"), question("", "sum:units"), "number <= 'I-2'", 1), "18446744073709551614")
		},
		"a period is in the app's zone, unless another is given": func(w *world) {
			for zone, want := range map[string]string{"": "2026-02-01|1 2026-03-01|2", "UTC": "2026-02-01|2 2026-03-01|1", "Pacific/Auckland": "2026-03-01|3"} {
				q := question("received:month", "")
				q.Timezone = zone
				w.want(w.figures(view(w.admin, "invoices"), q, "received IS NOT NULL", 100), want)
			}
		},
		"groups are sorted before they are cut": func(w *world) {
			for sort, want := range map[string]string{"avg_amount desc": "open|500 closed|0.1", "avg_amount": "draft|-5 closed|0.1", "status desc": "closed|0.1 open|500"} {
				q := question("status", "avg:amount")
				q.Sort = sort
				w.want(w.figures(view(w.admin, "invoices"), q, "", 2), want)
			}
		},
		"hidden rows add nothing": func(w *world) {
			w.want(w.figures(view(w.ann(), "invoices"), question("", "count sum:amount max:owner"), "true OR true", 1), "2|495.00|ann")
			invoices := view(w.limited("vendors", "region != 'secret'"), "invoices")
			w.want(w.figures(invoices, question("vendor.name", "max:vendor.region"), "", 100), "Acme|north Bolt|south NULL|NULL")
		},
		"bad questions name the argument at fault": func(w *world) {
			invoices := view(w.without("invoices", "notes"), "invoices")
			for _, c := range []struct {
				tables.Question
				path, says string
			}{
				{question("notes", ""), "group_by.0", "has no column"},
				{question("", "count max:notes"), "metrics.1", "has no column"},
				{question("details", ""), "group_by.0", "cannot be grouped"},
				{question("owner amount:month", ""), "group_by.1", "no periods"},
				{question("due:fortnight", ""), "group_by.0", "no period"},
				{question("owner owner", ""), "group_by.1", "second column"},
				{question("", "median:amount"), "metrics.0", "no op"},
				{question("", "sum"), "metrics.0", "needs a column"},
				{question("", "sum:owner"), "metrics.0", "has no sum"},
				{question("", "avg:due"), "metrics.0", "has no avg"},
				{question("", "max:sent"), "metrics.0", "has no max"},
				{question("", "min:vendor_uid"), "metrics.0", "has no min"},
				{tables.Question{Sort: "amount"}, "sort", "the answer has no column"},
				{tables.Question{Timezone: "Local"}, "timezone", "not a time zone"},
			} {
				_, err := tables.Plan(invoices, c.Question)
				w.refused(err, fault.Invalid, c.path+": ", c.says)
			}
		},
	})
}
