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
				{"", "min:status max:`status` max:vendor.name", "", "draft|closed|Dusk"},
				{"", "count sum:amount avg:amount min:due max:status", "amount > 1000", "0|0|NULL|NULL|NULL"},
				{"", "median:amount median:units", "", "250.05|6.5"},
				{"", "median:amount median:units", "units > 3", "0.1|4503599627370501.5"},
				{"owner", "median:units", "", "ann|3 bob|6.5 NULL|9007199254740993"},
				{"", "median:amount", "amount > 0", "500"},
				{"", "median:amount", "amount > 1000", "NULL"},
				{"", "sum:amount*units avg:today-due max:due+1_month min:now-received", "", "3001.00|25.75|2026-04-15|-14.51041666667824074074"},
				{"", "sum:amount/(units-3) max:units*units median:round(amount/3,2)", "", "0.01428571428571428571|81129638414606699710187514626049|83.35"},
				{"", "sum:details.a count:details.b", "", "1|0"},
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
		"having chooses groups before they are cut": func(w *world) {
			for having, want := range map[string]string{
				"total > 1": "open|Acme|3000.00", "total / count < 5 AND vendor.name != 'Dusk'": "closed|Bolt|1.00", "status > 'open'": "closed|Bolt|1.00", "total < 0": "",
			} {
				q := question("status vendor.name", "sum:amount*units count")
				q.Metrics[0].As, q.Having = "total", having
				w.want(strings.TrimSuffix(strings.TrimSuffix(w.figures(view(w.admin, "invoices"), q, "", 1), "|1"), "|2"), want)
			}
		},
		"arithmetic does not fail on a hidden row": func(w *world) {
			w.exec("UPDATE $schema.invoices SET due = '5874897-12-31', amount = 1e100000 WHERE owner = 'bob'")
			q := question("due:month", "max:due+1_year sum:amount*amount")
			q.Having = "due_month + 1_year > today"
			w.want(w.figures(view(w.ann(), "invoices"), q, "", 9), "2026-01-01|2027-01-31|250000.0000")
			w.want(w.list(w.ann(), "invoices", "amount * amount > 100 OR due + 1_year < today"), "I-1")
			w.want(w.list(w.limited("invoices", "vendor.region IS NULL OR vendor.region = 'secret'"), "invoices", "due + 1_year > today"), "I-5")
			w.want(w.list(w.limited("invoices", "vendor.region = 'secret'"), "invoices", "amount * amount > 0"), "I-3")
			w.want(w.list(w.ann(), "lines", "invoice.due + 1_year > today"), "L-1 L-2")
			plan, err := tables.Plan(view(w.admin, "invoices"), q)
			w.must(err)
			plan.Limit = 9
			_, err = w.session().Aggregate(w.Context(), view(w.admin, "invoices"), plan)
			w.refused(err, fault.Invalid, "cannot hold")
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
				{question("", "mode:amount"), "metrics.0", "no op"},
				{question("", "median:due"), "metrics.0", "has no median"},
				{question("", "sum:amount*notes"), "metrics.0", "has no column"},
				{question("", "sum:amount*"), "metrics.0", "expected a column"},
				{question("", "count:amount>1"), "metrics.0", "belongs in filter"},
				{question("", "sum:amount*2 sum:amount*3"), "metrics.1", "another key by as"},
				{tables.Question{Metrics: []tables.Metric{{Op: "count", As: "a b"}}}, "metrics.0", "as must be"},
				{tables.Question{Having: "count > 1"}, "having", "needs group_by"},
				{tables.Question{GroupBy: []string{"owner"}, Having: "amount > 1"}, "having", "use filter"},
				{tables.Question{GroupBy: []string{"owner"}, Having: "count > 'x'"}, "having", "not a number"},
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
