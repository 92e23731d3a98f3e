package tables

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/models"
)

// Load is a file's rows on their way into a table. They wait in a temporary table, with their line numbers, so that
// whatever is wrong with one can be traced to its line. It is for admins: locks hold, but no role is consulted.
type Load struct {
	Table   *catalog.Table
	Columns []LoadColumn
	// Key is the column, among Columns and not a reference, by which rows update those that are there. It may be nil.
	Key *catalog.Column
	// Rows passes each row to add, with its cells in the order of Columns: as they are read, and as they are written.
	Rows func(add func(line int, cells []catalog.Cell, written []string) error) error
	// Refuse words the error for a row that cannot be loaded.
	Refuse func(BadRow) error

	// Created and Updated are counted by Copy. A row that matches and differs in nothing is neither.
	Created, Updated int
}

// LoadColumn is a column that the file fills. It may be uid, if that is the key.
type LoadColumn struct {
	*catalog.Column
	// By is, for a reference, the target's column whose values the cells hold.
	By *catalog.Column
}

// Copy loads rows into several tables, which may refer to one another. It journals them under action. staged
// is called once all rows have been read. After an error, tx must be rolled back.
func Copy(ctx context.Context, tx *database.Tx, app *catalog.App, action uuid.UUID, loads []*Load, staged func()) error {
	if _, err := tx.Exec(ctx, inBulk); err != nil {
		return err
	}
	stages := make([]*stage, len(loads))
	for i, load := range loads {
		stages[i] = &stage{Load: load, tx: tx, app: app, action: action, name: "pg_temp." + constraintName(load.Table.ID, "load"), target: relation(app, load.Table)}
		if err := stages[i].fill(ctx); err != nil {
			return err
		}
	}
	staged()
	// Every row must know its uid before any reference is resolved, and be resolved before it is checked.
	for _, step := range []func(*stage) error{
		func(s *stage) error { return s.matchKey(ctx) },
		func(s *stage) error { return s.resolveReferences(ctx, stages) },
		func(s *stage) error { return s.check(ctx) },
		func(s *stage) error { return s.write(ctx) },
	} {
		for _, s := range stages {
			if err := step(s); err != nil {
				return err
			}
		}
	}
	_, err := tx.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
	return explainRace(err)
}

// stage is a load's temporary table. Beside line, uid and known (the row is there already), it has a column for the
// file's cells of each column, and for a reference another for the uid that they stand for.
type stage struct {
	*Load
	tx           *database.Tx
	app          *catalog.App
	action       uuid.UUID
	name, target string
}

// stagedCell names the stage's column for what the file says, and stagedValue the one for what will be stored.
func stagedCell(column *catalog.Column) string { return "c" + strconv.Itoa(int(column.ID)) }

// stagedWriting names the one for a cell as it is written, where reading it dropped spaces or took it for no value.
func stagedWriting(column *catalog.Column) string { return "w" + strconv.Itoa(int(column.ID)) }

// keepsWriting reports whether a cell may be, to the letter, what a row already holds, and yet be read as something else.
func (s *stage) keepsWriting(column *catalog.Column) bool {
	return s.Key != nil && column.Type.Is().Verbatim
}

func stagedValue(column *catalog.Column) string {
	if column.Type == catalog.TypeReference {
		return "r" + strconv.Itoa(int(column.ID))
	}
	return stagedCell(column)
}

func (s *stage) fills(column *catalog.Column) bool {
	return slices.ContainsFunc(s.Columns, func(c LoadColumn) bool { return c.ID == column.ID })
}

func (s *stage) exec(ctx context.Context, format string, args ...any) error {
	_, err := s.tx.Exec(ctx, fmt.Sprintf(format, args...))
	return err
}

func (s *stage) fill(ctx context.Context) error {
	definitions, names := "line bigint, uid uuid, known boolean DEFAULT false", "line, uid"
	for _, column := range s.Columns {
		held := column.Type
		if column.By != nil {
			held = column.By.Type
			definitions += ", " + stagedValue(column.Column) + " uuid"
		}
		definitions += ", " + stagedCell(column.Column) + " " + held.SQL()
		names += ", " + stagedCell(column.Column)
		if s.keepsWriting(column.Column) {
			definitions += ", " + stagedWriting(column.Column) + " text"
			names += ", " + stagedWriting(column.Column)
		}
	}
	if err := s.exec(ctx, "CREATE TABLE %s (%s) ON COMMIT DROP", s.name, definitions); err != nil {
		return err
	}

	reader, writer := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		_, err := s.tx.Conn().PgConn().CopyFrom(ctx, reader, "COPY "+s.name+" ("+names+") FROM STDIN")
		reader.CloseWithError(err)
		copied <- err
	}()
	err := s.send(writer)
	writer.CloseWithError(err)
	if copyErr := <-copied; err == nil {
		err = copyErr
	}
	if err != nil {
		// Cancelling closes the connection, and pgx may report only that.
		return cmp.Or(ctx.Err(), err)
	}
	return s.exec(ctx, "ANALYZE %s", s.name)
}

// send writes the rows in COPY's text format. Their uids rise in the order of the file.
func (s *stage) send(to io.Writer) error {
	out := bufio.NewWriterSize(to, 64<<10)
	escape := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
	var row []byte
	add := func(cell catalog.Cell) {
		if row = append(row, '\t'); cell == nil {
			row = append(row, `\N`...)
		} else {
			row = append(row, escape.Replace(*cell)...)
		}
	}
	err := s.Rows(func(line int, cells []catalog.Cell, written []string) error {
		row = append(strconv.AppendInt(row[:0], int64(line), 10), '\t')
		row = append(row, models.NewUID().String()...)
		for i, cell := range cells {
			add(cell)
			if keeps := s.keepsWriting(s.Columns[i].Column); keeps && (cell == nil || *cell != written[i]) {
				add(&written[i])
			} else if keeps {
				add(nil)
			}
		}
		row = append(row, '\n')
		_, err := out.Write(row)
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
