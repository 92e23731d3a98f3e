package browse

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/sheet"
	"remit/internal/platform/database"
)

// Export writes the selected rows to a file, as a workbook or as CSV, and rewinds it. A reference is given twice: by
// uid, and by its row's name. It is a file so that a slow download holds no connection, and a failure sends nothing.
func (s *Service) Export(ctx context.Context, view *policy.View, selection Selection, workbook bool, file *os.File) error {
	arguments, err := selection.arguments(view)
	if err != nil {
		return err
	}
	err = s.look(ctx, view, catalog.List, arguments, "export "+view.Table.Plural(), func(call *toolbox.Call, view *policy.View) error {
		q, err := selection.query(ctx, call.Session, view)
		if err != nil {
			return err
		}
		return s.db.Transact(ctx, func(tx *database.Tx) error {
			// The statement lasts for as long as its rows are being written.
			tx, err := tx.Visit(ctx, view.Table.Database())
			if err != nil {
				return err
			}
			if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = '5min'"); err != nil {
				return err
			}
			if err := errors.Join(file.Truncate(0), rewind(file)); err != nil {
				return err
			}
			return s.export(ctx, tables.Session{DB: tx, Now: call.Now}, view, q, workbook, file)
		})
	})
	if err != nil {
		return err
	}
	return rewind(file)
}

func rewind(file *os.File) error {
	_, err := file.Seek(0, io.SeekStart)
	return err
}

func (s *Service) export(ctx context.Context, session tables.Session, view *policy.View, q tables.Query, workbook bool, out io.Writer) (err error) {
	for _, reference := range view.Followable() {
		for _, label := range catalog.LabellingBy(view.Target(reference).Columns).Naming {
			q.Fields = append(q.Fields, policy.Field{Via: []*catalog.Column{reference}, Column: label})
		}
	}
	columns := make([]*catalog.Column, len(q.Fields))
	for i, field := range q.Fields {
		columns[i] = &catalog.Column{Name: field.Name(), Type: field.Column.Type}
	}
	across := slices.DeleteFunc(view.References(), func(reference *catalog.Column) bool { return !view.Crosses(reference) })
	for _, reference := range across {
		for _, label := range catalog.LabellingBy(view.Target(reference).Columns).Naming {
			columns = append(columns, &catalog.Column{Name: reference.Thing() + "." + label.Name, Type: label.Type})
		}
	}
	var writer sheet.Writer
	if workbook {
		writer, err = sheet.NewXLSXWriter(out, view.Table.Name, columns)
	} else {
		writer, err = sheet.NewCSVWriter(out, columns)
	}
	if err != nil {
		return err
	}
	var failed error
	var rows [][]catalog.Cell
	waiting := 0
	flush := func() {
		failed = addNames(ctx, tables.Session{DB: s.db.Pool, Now: session.Now}, view, across, rows)
		for i := 0; failed == nil && i < len(rows); i++ {
			failed = writer.Write(rows[i])
		}
		rows, waiting = rows[:0], 0
	}
	err = session.List(ctx, view, q, func(record tables.Record) bool {
		if rows = append(rows, record.Cells); len(across) > 0 {
			waiting += tables.Footprint(catalog.RowOf(view.Columns, record.Cells[:len(view.Columns)]))
		}
		if len(across) == 0 || waiting > namedAtOnce {
			flush()
		}
		return failed == nil
	})
	if err == nil && failed == nil {
		flush()
	}
	return errors.Join(err, failed, writer.Close())
}

// namedAtOnce is about the bytes of the rows whose references are looked up in a source together.
const namedAtOnce = 1 << 20

// addNames adds to each row the names of its targets in other databases.
func addNames(ctx context.Context, session tables.Session, view *policy.View, references []*catalog.Column, rows [][]catalog.Cell) error {
	for _, reference := range references {
		target, at := view.Target(reference), slices.Index(view.Columns, reference)
		naming := catalog.LabellingBy(target.Columns).Naming
		var uids []string
		for _, row := range rows {
			if row[at] != nil {
				uids = append(uids, *row[at])
			}
		}
		found, err := session.Fetch(ctx, target, target.ReadRows(), tables.FieldsOf(append([]*catalog.Column{catalog.UID()}, naming...)...), uids...)
		if err != nil {
			return err
		}
		byUID := map[string][]catalog.Cell{}
		for _, cells := range found {
			byUID[*cells[0]] = cells[1:]
		}
		for i, row := range rows {
			names := make([]catalog.Cell, len(naming))
			if row[at] != nil {
				copy(names, byUID[*row[at]])
			}
			rows[i] = append(row, names...)
		}
	}
	return nil
}
