package tables

import (
	"context"
	"fmt"
	"strings"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// differs is the condition that a staged row s would change its row t.
func (s *stage) differs() string {
	condition := "FALSE"
	for _, column := range s.Columns {
		if !column.Builtin() {
			condition += fmt.Sprintf(" OR t.%s IS DISTINCT FROM s.%s", quote(column.Name), stagedValue(column.Column))
		}
	}
	return "(" + condition + ")"
}

func (s *stage) write(ctx context.Context) error {
	tooLong, err := s.longestIndexed(ctx)
	if err != nil {
		return err
	}
	names, values, assignments := []string{"uid"}, []string{"s.uid"}, "updated_at = now()"
	for _, column := range s.Columns {
		if !column.Builtin() {
			names = append(names, quote(column.Name))
			values = append(values, s.stored(column.Column))
			assignments += ", " + quote(column.Name) + " = s." + stagedValue(column.Column)
		}
	}
	if s.Key != nil {
		update := fmt.Sprintf("UPDATE %s t SET %s FROM %s s JOIN %[1]s o ON o.uid = s.uid WHERE s.known AND t.uid = s.uid AND %[4]s", s.target, assignments, s.name, s.differs())
		s.Updated, err = journaled(ctx, s.tx, s.app, s.Table, s.action, update, "o", "t")
	}
	if err == nil {
		insert := fmt.Sprintf("INSERT INTO %s AS t (%s) SELECT %s FROM %s s WHERE NOT s.known", s.target, strings.Join(names, ", "), strings.Join(values, ", "), s.name)
		s.Created, err = journaled(ctx, s.tx, s.app, s.Table, s.action, insert, "", "t")
	}
	if database.State(err) == database.LimitExceeded && tooLong != nil {
		return s.Refuse(*tooLong)
	} else if err != nil {
		return explainRace(err)
	}
	// Without statistics, the first pages of a freshly filled table would be planned as if it were empty.
	return s.exec(ctx, "ANALYZE %s", s.target)
}

// longestIndexed finds the cell to blame should an index refuse one. Whether it will depends on how the cell compresses.
func (s *stage) longestIndexed(ctx context.Context) (worst *BadRow, err error) {
	longest := 2000
	for _, column := range s.Columns {
		if !column.Type.Is().Long || !column.Unique && !column.Index {
			continue
		}
		f, err := s.first(ctx, "SELECT line, '', pg_column_size(%s) FROM %s WHERE octet_length(%[1]s) > %[3]d ORDER BY 3 DESC LIMIT 1", stagedCell(column.Column), s.name, longest)
		if err != nil {
			return nil, err
		}
		if f != nil && f.other > longest {
			longest = f.other
			worst = &BadRow{fault.Invalid, f.line, column.Column, "is too long for a unique or indexed column (about 2,700 bytes)"}
		}
	}
	return worst, nil
}

// explainRace words a constraint that broke although the rows had passed their checks, and a row too wide to store.
func explainRace(err error) error {
	switch database.State(err) {
	case database.UniqueViolation, database.ForeignKeyViolation:
		return &fault.Error{Code: fault.Conflict, Cause: err, Message: "Rows that the file depends on changed while it was being imported. Nothing was imported; try again."}
	case database.LimitExceeded:
		return &fault.Error{Code: fault.Invalid, Cause: err, Message: "A row is too large to be stored. Nothing was imported."}
	}
	return err
}
