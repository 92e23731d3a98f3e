package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"remit/internal/access/catalog"
	"remit/internal/apps/importer"
	"remit/internal/lib/sheet"
	"remit/internal/node/core"
)

type importCommand struct {
	App   string `arg:""`
	Table string `arg:""`
	File  string `arg:"" type:"existingfile"`

	Create bool `help:"Make the table, with the types that the file's values suggest."`
	// REMIT_KEY is the agent's key of remit mcp.
	Key           string            `placeholder:"COLUMN" env:"REMIT_IMPORT_KEY" help:"Update the rows that match on this column."`
	Match         map[string]string `placeholder:"COLUMN=TABLE[.COLUMN]" help:"Make a column of names a reference to the rows that they name."`
	Type          map[string]string `placeholder:"COLUMN=TYPE" help:"Correct the type of a new column."`
	SkipUnknown   bool              `help:"Leave out the columns that the table lacks."`
	OverrideRules bool              `help:"Import though the app's rules match some rows. The log says which rules."`
	DateOrder     string            `placeholder:"dmy|mdy" help:"Which comes first in 01/02/2026."`
	DecimalMark   string            `placeholder:"point|comma" help:"Which mark starts the fraction in 1,234."`
	Sheet         string            `placeholder:"NAME" help:"The sheet of a workbook."`
	HeaderLine    int               `placeholder:"N" help:"The line that names the columns."`
	NoHeader      bool              `help:"The first line holds values, not the names of columns."`
	Totals        string            `placeholder:"keep|drop" help:"What becomes of rows labelled as totals, whether or not they add up."`
	Separator     string            `placeholder:"CHAR" help:"What stands between cells, or tab."`
	Encoding      string            `placeholder:"NAME" help:"The file's encoding, such as windows-1252, if it is not UTF-8 and has no byte-order mark."`
}

func (i *importCommand) Run(ctx context.Context, node *core.Core) error {
	app, err := node.Apps.Get(ctx, i.App)
	if err != nil {
		return err
	}
	progress := &meter{out: os.Stderr, terminal: term.IsTerminal(int(os.Stderr.Fd())), last: time.Now(), phase: importer.Reading}
	job := importer.Job{Path: i.File, App: app.UID, Targets: []importer.Target{i.target()}, OverrideRules: i.OverrideRules, Progress: progress.show, Commit: node.Gate.Commit}
	job.Options.Options = sheet.Options{
		DateOrder: sheet.DateOrder(strings.ToLower(i.DateOrder)), DecimalMark: sheet.DecimalMark(i.DecimalMark), HeaderLine: i.HeaderLine, Encoding: i.Encoding,
		NoHeader: i.NoHeader, Totals: sheet.Totals(i.Totals),
	}
	if separator := strings.NewReplacer("tab", "\t", `\t`, "\t").Replace(i.Separator); len(separator) == 1 {
		job.Options.Separator = separator[0]
	} else if separator != "" {
		return fmt.Errorf("--separator must be one character, or tab, not %q", i.Separator)
	}
	report, err := importer.Import(ctx, node.DB, node.Apps, operator(), job)
	progress.end()
	for _, table := range report.Tables {
		fmt.Println(table)
		for _, note := range table.Notes {
			fmt.Fprintln(os.Stderr, "note:", note)
		}
	}
	return err
}

func (i *importCommand) target() importer.Target {
	columns := map[string]importer.Override{}
	for column, kind := range i.Type {
		columns[column] = importer.Override{Type: catalog.Type(kind)}
	}
	for column, target := range i.Match {
		override := columns[column]
		override.MatchTable, override.MatchColumn, _ = strings.Cut(target, ".")
		columns[column] = override
	}
	return importer.Target{Sheet: i.Sheet, Table: i.Table, Create: i.Create, Key: i.Key, SkipUnknown: i.SkipUnknown, Columns: columns}
}
