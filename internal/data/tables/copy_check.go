package tables

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
)

// BadRow is why a row of a file cannot be loaded. Column is nil if no single one is at fault.
type BadRow struct {
	Code    fault.Code
	Line    int
	Column  *catalog.Column
	Problem string
}

// found is a staged row that a check picked out. other is a second line, or a count.
type found struct {
	line, other int
	value       string
}

// first runs a query for line, value and other, and returns the row with the lowest line, or nil.
func (s *stage) first(ctx context.Context, format string, args ...any) (*found, error) {
	var f found
	sql := "SELECT line, coalesce(value::text, ''), other FROM (" + fmt.Sprintf(format, args...) + ") q (line, value, other) ORDER BY line LIMIT 1"
	err := s.tx.QueryRow(ctx, sql, pgx.QueryExecModeExec).Scan(&f.line, &f.value, &f.other)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &f, nil
}

// forbid refuses the first row that a query finds, in the words of problem.
func (s *stage) forbid(ctx context.Context, code fault.Code, column *catalog.Column, query string, problem func(found) string) error {
	f, err := s.first(ctx, "%s", query)
	if f == nil {
		return err
	}
	return s.Refuse(BadRow{code, f.line, column, problem(*f)})
}

func (s *stage) where(condition string) string {
	return "SELECT line, '', 0 FROM " + s.name + " s WHERE " + condition
}

func saying(problem string) func(found) string { return func(found) string { return problem } }

// matchKey gives each row that is there already the uid that it has.
func (s *stage) matchKey(ctx context.Context) error {
	if s.Key == nil {
		return nil
	}
	cell := stagedCell(s.Key)
	matches := fmt.Sprintf("t.%s = s.%s", quote(s.Key.Name), cell)
	if err := s.forbidRepeats(ctx, s.Key, "s."+cell); err != nil {
		return err
	}
	// The rows are locked, so that what is journaled as their past is what the import overwrites.
	err := s.exec(ctx, "SELECT count(*) FROM (SELECT FROM %s t WHERE EXISTS (SELECT FROM %s s WHERE %s) ORDER BY t.uid FOR NO KEY UPDATE) locked", s.target, s.name, matches)
	if err != nil {
		return err
	}
	if s.Key.ID == catalog.UIDColumn {
		unknown := fmt.Sprintf("%s IS NOT NULL AND NOT EXISTS (SELECT FROM %s t WHERE %s)", cell, s.target, matches)
		err = s.forbid(ctx, fault.Invalid, s.Key, s.where(unknown), saying(s.Table.Name+" has no row with this uid; leave it empty for a new row"))
	} else {
		err = s.forbid(ctx, fault.Invalid, s.Key, s.where(cell+" IS NULL"), saying("is the key, so it cannot be empty"))
	}
	if err == nil && !s.Key.Unique && s.Key.ID != catalog.UIDColumn {
		several := fmt.Sprintf("SELECT s.line, s.%s, count(*) FROM %s s JOIN %s t ON %s GROUP BY 1, 2 HAVING count(*) > 1", cell, s.name, s.target, matches)
		err = s.forbid(ctx, fault.Conflict, s.Key, several, func(f found) string {
			return fmt.Sprintf("%s matches %d rows of %s, and a key must match at most one", fault.Quote(f.value), f.other, s.Table.Name)
		})
	}
	if err != nil {
		return err
	}
	// A cell that says just what its row holds leaves it so: " a " keeps its spaces, and 1.50 its zero.
	assignments := "uid = t.uid, known = true"
	for _, column := range s.Columns {
		staged, held := stagedCell(column.Column), "t."+quote(column.Name)
		if s.keepsWriting(column.Column) {
			assignments += fmt.Sprintf(", %s = CASE WHEN %s::text = s.%s THEN %[2]s ELSE s.%[1]s END", staged, held, stagedWriting(column.Column))
		} else if column.Type.Is().Fractional {
			assignments += fmt.Sprintf(", %s = CASE WHEN %s = s.%[1]s THEN %[2]s ELSE s.%[1]s END", staged, held)
		}
	}
	return s.exec(ctx, "UPDATE %s s SET %s FROM %s t WHERE %s; ANALYZE %[1]s", s.name, assignments, s.target, matches)
}

func (s *stage) forbidRepeats(ctx context.Context, column *catalog.Column, value string) error {
	query := fmt.Sprintf(`SELECT * FROM (SELECT line, %s, min(line) OVER (PARTITION BY %s) AS earliest FROM %s s WHERE %[2]s IS NOT NULL) r
		WHERE line > earliest`, s.shown(column), value, s.name)
	return s.forbid(ctx, fault.Conflict, column, query, func(f found) string {
		return fmt.Sprintf("must be unique, and line %d has %s too", f.other, fault.Quote(f.value))
	})
}

// stored is the SQL for what a staged row s will hold in a column. A new row's empty cell takes the default.
func (s *stage) stored(column *catalog.Column) string {
	value := "NULL::" + column.Type.SQL()
	if s.fills(column) {
		value = "s." + stagedValue(column)
	}
	if column.Default == nil {
		return value
	}
	return fmt.Sprintf("coalesce(%s, CASE WHEN NOT s.known THEN %s::%s END)", value, literal(*column.Default), column.Type.SQL())
}

// shown is stored, but for a reference what the file calls it.
func (s *stage) shown(column *catalog.Column) string {
	if column.Type.Is().Link {
		return "s." + stagedCell(column)
	}
	return s.stored(column)
}

// check finds what would break a lock or a constraint.
func (s *stage) check(ctx context.Context) error {
	if s.Table.Locked(catalog.Create) {
		if err := s.forbid(ctx, fault.Forbidden, nil, s.where("NOT known"), saying("would be a new row, and create is locked on "+s.Table.Name)); err != nil {
			return err
		}
	}
	if s.Table.Locked(catalog.Update) {
		changed := fmt.Sprintf("known AND EXISTS (SELECT FROM %s t WHERE t.uid = s.uid AND %s)", s.target, s.differs())
		if err := s.forbid(ctx, fault.Forbidden, nil, s.where(changed), saying("would change a row, and update is locked on "+s.Table.Name)); err != nil {
			return err
		}
	}
	for _, column := range s.Table.Columns {
		if err := s.checkColumn(ctx, column); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) checkColumn(ctx context.Context, column *catalog.Column) error {
	value := s.stored(column)
	if column.Required {
		empty, problem := value+" IS NULL", "is required"
		if !s.fills(column) {
			empty, problem = empty+" AND NOT known", "is required, and the file has no such column"
		}
		if err := s.forbid(ctx, fault.Invalid, column, s.where(empty), saying(problem)); err != nil {
			return err
		}
	}
	if !column.Unique || column == s.Key || !s.fills(column) && column.Default == nil {
		return nil
	}
	if err := s.forbidRepeats(ctx, column, value); err != nil {
		return err
	}
	taken := fmt.Sprintf("SELECT s.line, %s, 0 FROM %s s JOIN %s t ON t.%s = %s AND t.uid <> s.uid", s.shown(column), s.name, s.target, quote(column.Name), value)
	return s.forbid(ctx, fault.Conflict, column, taken, func(f found) string {
		problem := fmt.Sprintf("must be unique, and a row of %s has %s already", s.Table.Name, fault.Quote(f.value))
		if s.Key == nil && column.Type != catalog.TypeReference {
			problem += "; to update such rows, use --key " + column.Name
		}
		return problem
	})
}
