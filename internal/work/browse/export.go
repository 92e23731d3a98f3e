package browse

import (
	"context"
	"errors"
	"io"
	"os"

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
		q, err := queryOf(call, view)
		if err != nil {
			return err
		}
		return s.db.Transact(ctx, func(tx *database.Tx) error {
			// The statement lasts for as long as its rows are being written.
			if _, err := tx.Exec(ctx, "SET LOCAL statement_timeout = '5min'"); err != nil {
				return err
			}
			if err := errors.Join(file.Truncate(0), rewind(file)); err != nil {
				return err
			}
			return export(ctx, tables.Session{DB: tx, Now: call.Now}, view, q, workbook, file)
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

func export(ctx context.Context, session tables.Session, view *policy.View, q tables.Query, workbook bool, out io.Writer) (err error) {
	for _, reference := range view.Followable() {
		for _, label := range catalog.LabellingBy(view.Target(reference).Columns).Naming {
			q.Fields = append(q.Fields, policy.Field{Via: []*catalog.Column{reference}, Column: label})
		}
	}
	columns := make([]*catalog.Column, len(q.Fields))
	for i, field := range q.Fields {
		columns[i] = &catalog.Column{Name: field.Name(), Type: field.Column.Type}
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
	err = session.List(ctx, view, q, func(record tables.Record) bool {
		failed = writer.Write(record.Cells)
		return failed == nil
	})
	return errors.Join(err, failed, writer.Close())
}
