package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"remit/internal/lib/sheet"
	"remit/internal/platform/fault"
)

// read scans the sheets that the job names, before any lock is taken.
func (r *run) read(ctx context.Context, file *sheet.File) error {
	rows := 0
	tick := func() error {
		rows++
		if rows%progressRows == 0 {
			r.progress(Reading, rows, 0)
			return ctx.Err()
		}
		return nil
	}
	r.progress(Reading, 0, 0)
	if len(r.Targets) == 0 {
		sheets, err := scanAll(file, r.fileName(), tick)
		for _, s := range sheets {
			r.parts = append(r.parts, &part{Target: Target{Table: s.Table, Create: true}, sheet: s.Sheet})
		}
		return err
	}
	for _, target := range r.Targets {
		s, err := r.scanTarget(file, target, tick)
		if err != nil {
			return err
		}
		target.Table = cmp.Or(target.Table, s.Table)
		if slices.ContainsFunc(r.parts, func(p *part) bool { return p.Table == target.Table }) {
			return fault.New(fault.Invalid, "Two sheets go to %s. Import them one after the other.", target.Table)
		}
		r.parts = append(r.parts, &part{Target: target, sheet: s.Sheet})
	}
	return nil
}

// scanTarget scans the sheet that a target names, else the one named like its table, else the only one that holds
// more than notes.
func (r *run) scanTarget(file *sheet.File, target Target, tick func() error) (*Sheet, error) {
	if target.Sheet != "" {
		return scan(file, target.Sheet, r.fileName(), tick)
	}
	for _, name := range file.Sheets() {
		if target.Table != "" && sheet.Name(name, "table") == target.Table {
			return scan(file, name, r.fileName(), tick)
		}
	}
	sheets, err := scanAll(file, r.fileName(), tick)
	if err != nil {
		return nil, err
	}
	if len(sheets) == 1 {
		return sheets[0], nil
	}
	if sheets = slices.DeleteFunc(sheets, func(s *Sheet) bool { return len(s.Columns) == 1 }); len(sheets) != 1 {
		return nil, fault.New(fault.Invalid, "The workbook has several sheets (%s); say which with --sheet.", strings.Join(file.Sheets(), ", "))
	}
	only := sheets[0]
	only.Notes = append(only.Notes, fmt.Sprintf("Sheet %s is read, since no other has more than one column.", fault.Quote(only.Name)))
	return only, nil
}
