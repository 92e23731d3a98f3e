// Package tables is the only code that writes SQL for users' tables. Every read and write takes a policy.View, so
// none can forget a row limit or a redaction. Values go in and come out as canonical text.
package tables

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// Session is where statements run, and the moment that they take for now.
type Session struct {
	DB  database.Querier
	Now time.Time
	// Stamp, if set, is written to created_at and updated_at in place of Now. A call that runs days after it was made
	// keeps its Now, but must not turn a row's updated_at back.
	Stamp time.Time
	// Shown, if set, lends new rows of attached tables the keys that they had in a preview.
	Shown *Shown
	// Share, if set, takes the get that the session is for on a trip with others, by QueueGets.
	Share func(*Wanted) error
	// Together, if set, takes the write of one row that the session is for.
	Together *Together
	// Used, if set, is told of each column that a statement reads for the caller.
	Used *models.Used
	// Redoing means that a revert is of an undo, whose new rows came back with all that they once held.
	Redoing bool
	// StandsSQL is the log's condition that an action of an app is neither undone nor an undo. A revert needs it.
	StandsSQL func(app uuid.UUID, action string) string
}

func (s Session) stamp() string { return cmp.Or(s.Stamp, s.Now).Format(time.RFC3339Nano) }

// quote makes a name safe as an identifier.
func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// literal quotes text for DDL, which takes no parameters.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// relation is what to read a table's rows from.
func relation(app *catalog.App, table *catalog.Table) string {
	if table.Attached() {
		return attachedRelation(app, table)
	}
	return storedName(app, table)
}

// maxFarJoins bounds PostgreSQL's planning. Tables that refer to each other have far more paths than columns.
const maxFarJoins = 32

// statement builds one query on a table, which it calls t, joining the references that its fields follow.
type statement struct {
	Session
	view  *policy.View
	args  []any
	joins strings.Builder
	// joined are the aliases of the joins, and farJoins counts those beyond the table's own references.
	joined   []string
	farJoins int
	// learned is how many cells learning added to each row.
	learned int
	// anywhere lets it run outside the session's transaction, if its table is in another database.
	anywhere bool
	// filtered is whether it has a caller's filter, and so is a read.
	filtered bool
	// affected is how many rows the statement wrote, once it has run.
	affected int
	// zoned means that it runs in another time zone than UTC. unzoned is then a limit's column that cannot be read so.
	zoned   bool
	unzoned *catalog.Column
}

func (s Session) on(view *policy.View) *statement {
	// Results are asked for as text, whatever their type.
	return &statement{Session: s, view: view, args: []any{pgx.QueryResultFormats{pgx.TextFormatCode}}}
}

func (s *statement) param(value any) string {
	s.args = append(s.args, value)
	return "$" + strconv.Itoa(len(s.args)-1)
}

// bind sends a value as text, for PostgreSQL to read as whatever type the statement gives it.
func (s *statement) bind(text string) string { return s.param(text) }

// constant is bind for a value that is the same in every call. A number is written out: not knowing what share of the
// rows it lets through, PostgreSQL would plan the statement anew each time.
func (s *statement) constant(text string) string {
	if strings.Trim(text, "0123456789.") == "" {
		return literal(text)
	}
	return s.bind(text)
}

// value binds a cell as a value of a type.
func (s *statement) value(t catalog.Type, cell catalog.Cell) string {
	if cell == nil {
		return s.param(nil) + "::" + t.SQL()
	}
	return s.bind(*cell) + "::" + t.SQL()
}

// fewUIDs is the length that PostgreSQL assumes of a list that it cannot see. Shown a shorter one, it would plan the
// statement anew each time.
const fewUIDs = 10

// among matches a uuid expression against uids.
func (s *statement) among(column string, uids []string) string {
	if len(uids) == 1 {
		return column + " = " + s.value(catalog.TypeUID, &uids[0])
	}
	list := s.param(uids) + "::text[]::uuid[]"
	if len(uids) <= fewUIDs {
		list = "(SELECT " + list + ")::uuid[]"
	}
	return column + " = ANY(" + list + ")"
}

func (s *statement) table() string { return relation(s.view.Access.App, s.view.Table) }

// from must be called after every field has been named.
func (s *statement) from() string { return " FROM " + s.table() + " t" + s.joins.String() }

// field is the SQL for a field that the caller named.
func (s *statement) field(f policy.Field) string {
	s.useField(f)
	return s.join(f.Via) + "." + quote(f.Column.Name)
}

// join returns the alias of the row to which references lead. At each of them, a hidden row reads as a missing one.
func (s *statement) join(references []*catalog.Column) string {
	app, alias, route := s.view.Access.App, "t", "r"
	for step, via := range references {
		from := alias
		route += "_" + strconv.Itoa(int(via.ID))
		if alias = route; slices.Contains(s.joined, alias) {
			continue
		}
		if s.joined = append(s.joined, alias); step > 0 {
			s.farJoins++
		}
		target := s.view.Target(via)
		fmt.Fprintf(&s.joins, " LEFT JOIN %s %s ON %s AND %s", relation(app, target.Table), alias, joinSQL(app, via, from, alias), s.limit(target.ReadRows(), alias))
	}
	return alias
}

// ordered is the SQL by which a field sorts and groups.
func (s *statement) ordered(f policy.Field) string { return f.Column.Order().SQL(s.field(f)) }

// versioned keeps a statement that was prepared for an older schema from being used again.
func (s *statement) versioned(sql string) string {
	return sql + " /* v" + strconv.FormatInt(s.view.Access.App.Version, 10) + " */"
}

// each runs sql and calls visit with the text of each row's values, until it returns false.
func (s *statement) each(ctx context.Context, sql string, visit func([]catalog.Cell) bool) (err error) {
	if s.farJoins > maxFarJoins {
		return fault.New(fault.Invalid, "The call passes the limit of %d different references beyond the table's own. Name fewer.", maxFarJoins)
	}
	defer func() {
		s.useConstraint(s.view, err)
		if err = explainMigration(err); s.filtered {
			err = explainFilter(err)
		}
		if s.view.Table.Attached() && !errors.Is(err, database.ErrSourceDown) {
			err = explainAccess(s.view, err)
		}
	}()
	db, err := s.querier()
	if err != nil {
		return err
	}
	rows, err := db.Query(ctx, s.versioned(sql), s.args...)
	if err != nil {
		return err
	}
	return s.scan(ctx, rows, visit)
}

// scan visits rows that came as text.
func (s *statement) scan(ctx context.Context, rows pgx.Rows, visit func([]catalog.Cell) bool) error {
	defer rows.Close()
	var joined []byte
	var ends []int
	var room cellRoom
	widest := 0
	for rows.Next() {
		// One string backs all the cells of a row.
		raw, columns := rows.RawValues(), rows.FieldDescriptions()
		width := 0
		for _, value := range raw {
			width += len(value)
		}
		if width > widest {
			if err := memory.Take(ctx, rowCopies*int64(width-widest)); err != nil {
				return err
			}
			widest = width
		}
		joined, ends = slices.Grow(joined[:0], width), ends[:0]
		for i, value := range raw {
			if columns[i].DataTypeOID == pgtype.TimestamptzOID && i < len(raw)-s.learned {
				joined = catalog.AppendPrintedTimestamp(joined, value)
			} else {
				joined = append(joined, value...)
			}
			ends = append(ends, len(joined))
		}
		all, start := string(joined), 0
		texts, cells := room.take(len(raw), width)
		for i, value := range raw {
			if value != nil {
				texts[i], start, cells[i] = all[start:ends[i]], ends[i], &texts[i]
			}
		}
		if s.learned > 0 {
			cells = s.learn(cells)
		}
		if !visit(cells) {
			break
		}
	}
	rows.Close()
	s.affected = int(rows.CommandTag().RowsAffected())
	return rows.Err()
}

// cellRoom makes room for the cells of several narrow rows at once. A row that is kept keeps the others alive.
type cellRoom struct {
	texts []string
	cells []catalog.Cell
	rows  int
}

// take gives a wide row room of its own, since no claim on memory covers several of them.
func (r *cellRoom) take(n, width int) (texts []string, cells []catalog.Cell) {
	if width > 1<<10 {
		return make([]string, n), make([]catalog.Cell, n)
	}
	if len(r.cells) < n {
		r.rows = min(2*r.rows+1, 16)
		r.texts, r.cells = make([]string, n*r.rows), make([]catalog.Cell, n*r.rows)
	}
	texts, cells, r.texts, r.cells = r.texts[:n], r.cells[:n:n], r.texts[n:], r.cells[n:]
	return texts, cells
}

// column runs sql and returns the first value of each row, which must not be null.
func (s *statement) column(ctx context.Context, sql string) ([]string, error) {
	var values []string
	err := s.each(ctx, sql, func(cells []catalog.Cell) bool {
		values = append(values, *cells[0])
		return true
	})
	return values, err
}
