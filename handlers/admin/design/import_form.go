package design

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps/importer"
	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
)

func readOptions(choices url.Values) importer.Options {
	options := sheet.Options{Encoding: choices.Get("encoding"), NoHeader: choices.Get("no_header") != "", Totals: sheet.Totals(choices.Get("totals"))}
	options.HeaderLine, _ = strconv.Atoi(strings.TrimSpace(choices.Get("header_line"))) // what is no number leaves it to be found
	if separator := choices.Get("separator"); separator != "" {
		options.Separator = separator[0]
	}
	return importer.Options{Options: options}
}

// optionsKey spells the options with which the file is read. When it changes, so may the sheets and their columns.
func optionsKey(choices url.Values) string {
	return strings.Join([]string{
		choices.Get("header_line"), choices.Get("no_header"), choices.Get("totals"), choices.Get("encoding"), strconv.Quote(choices.Get("separator")),
	}, "|")
}

func sheetCount(choices url.Values) (n int) {
	for choices.Has(views.SheetField(n, "into")) {
		n++
	}
	return n
}

// outdated reports whether the columns that the form shows are no longer those that its choices would give.
func outdated(choices url.Values) bool {
	for i := range sheetCount(choices) {
		if isTable(choices.Get(views.SheetField(i, "into"))) != isTable(choices.Get(views.SheetField(i, "shown"))) {
			return true
		}
	}
	return choices.Get("reading") != optionsKey(choices)
}

func isTable(into string) bool { return into != views.NewTable && into != views.LeaveOut }

// suggest fills in the choices that the person has not made, and drops those that no longer fit.
func suggest(choices url.Values, upload *models.Upload, app *catalog.App, sheets []*importer.Sheet, wanted string) {
	forget := func(prefix string) {
		maps.DeleteFunc(choices, func(name string, _ []string) bool { return strings.HasPrefix(name, prefix) })
	}
	offer := func(name, value string) {
		if !choices.Has(name) {
			choices.Set(name, value)
		}
	}
	if !choices.Has("reading") {
		offer("name", catalog.Words(strings.TrimSuffix(upload.Name, filepath.Ext(upload.Name))))
		offer("starter", "true")
	}
	if choices.Get("reading") != optionsKey(choices) {
		forget("sheet.")
	}
	choices.Set("reading", optionsKey(choices))
	for i, s := range sheets {
		into := choices.Get(views.SheetField(i, "into"))
		if into == "" && app != nil && app.Table(cmp.Or(wanted, s.Table)) != nil && (wanted == "" || i == 0) {
			into = cmp.Or(wanted, s.Table)
		}
		if into = cmp.Or(into, views.NewTable); into != choices.Get(views.SheetField(i, "shown")) {
			forget(views.SheetField(i, ""))
		}
		offer(views.SheetField(i, "into"), into)
		offer(views.SheetField(i, "table"), s.Table)
		for j, column := range s.Columns {
			if !isTable(into) {
				offer(views.ColumnField(i, j, "name"), column.Name)
				offer(views.ColumnField(i, j, "type"), string(column.Type))
			}
		}
	}
}

func readJob(choices url.Values) (importer.Job, error) {
	job := importer.Job{Options: readOptions(choices), OverrideRules: choices.Get("override_rules") != ""}
	tableOf := func(i int) string {
		if into := choices.Get(views.SheetField(i, "into")); into != views.NewTable {
			return into
		}
		return strings.TrimSpace(choices.Get(views.SheetField(i, "table")))
	}
	for i := range sheetCount(choices) {
		into := choices.Get(views.SheetField(i, "into"))
		if into == views.LeaveOut {
			continue
		}
		target := importer.Target{
			Sheet: choices.Get(views.SheetField(i, "sheet")), Table: tableOf(i), Create: into == views.NewTable,
			Key: choices.Get(views.SheetField(i, "key")), Columns: map[string]importer.Override{},
		}
		if target.Table == "" {
			return job, fault.New(fault.Invalid, "Give each new table a name.")
		}
		for j := 0; choices.Has(views.ColumnField(i, j, "source")); j++ {
			chosen := func(name string) string { return strings.TrimSpace(choices.Get(views.ColumnField(i, j, name))) }
			target.Columns[chosen("source")] = readOverride(chosen, tableOf)
		}
		job.Targets = append(job.Targets, target)
	}
	if len(job.Targets) == 0 {
		return job, fault.New(fault.Invalid, "Every sheet is left out, so there is nothing to import.")
	}
	return job, nil
}

func readOverride(chosen func(string) string, tableOf func(sheet int) string) importer.Override {
	name, kind := chosen("name"), chosen("type")
	if name == views.LeaveOut || kind == views.LeaveOut {
		return importer.Override{Skip: true}
	}
	override := importer.Override{DateOrder: sheet.DateOrder(chosen("dates")), DecimalMark: sheet.DecimalMark(chosen("numbers"))}
	if name != chosen("source") {
		override.Name = name
	}
	target, matches := strings.CutPrefix(kind, views.Match)
	switch i, err := strconv.Atoi(target); {
	case !matches:
		override.Type = catalog.Type(kind)
	case err == nil:
		override.MatchTable = tableOf(i)
	default:
		override.MatchTable = target
	}
	return override
}

// withStarterAgent gives a new app, if wanted, a role that may do all but delete in the job's tables, and an agent that has it.
func withStarterAgent(app *catalog.App, job importer.Job, wanted bool) *catalog.App {
	if !wanted {
		return app
	}
	role := &catalog.Role{Name: "editor", Description: "Reads, creates and updates rows, and cannot delete."}
	for _, target := range job.Targets {
		for _, op := range []catalog.Op{catalog.List, catalog.Get, catalog.Create, catalog.Update} {
			role.Grants = append(role.Grants, policy.TableAction(&catalog.Table{Name: target.Table}, op))
		}
	}
	app.Roles = []*catalog.Role{role}
	app.Agents = []*catalog.Agent{{Name: "assistant", Roles: []string{role.Name}}}
	return app
}
