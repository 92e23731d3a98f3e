package analysis_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/node/nodetest"
	"remit/internal/platform/exactjson"
)

// verdict is what a query gave: its columns and rows, or an error.
type verdict struct {
	columns, rows []string
	truncated     bool
	failure       string
	// state is PostgreSQL's code for the error.
	state string
}

func runQuery(c nodetest.Caller, sql string) nodetest.Answer {
	quoted, _ := json.Marshal(sql)
	return c.Call(catalog.RunQuery, `{"sql": %s}`, quoted)
}

func askRemit(c nodetest.Caller, sql string) (v verdict) {
	answer := runQuery(c, sql)
	if answer.Error != nil {
		return verdict{failure: answer.Error.Message}
	}
	var result struct {
		Columns   []string
		Rows      [][]json.RawMessage
		Truncated bool
	}
	if err := json.Unmarshal(answer.Result, &result); err != nil {
		return verdict{failure: err.Error()}
	}
	for _, row := range result.Rows {
		v.rows = append(v.rows, spellRow(row))
	}
	v.columns, v.truncated = result.Columns, result.Truncated
	return v
}

// askPostgres runs the query as it was written, on the real tables of a schema.
func askPostgres(f *nodetest.Fixture, schema, zone, sql string) (v verdict) {
	ctx := f.T.Context()
	err := pgx.BeginFunc(ctx, f.DB.Pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, "SET LOCAL search_path = "+schema+"; SET LOCAL TimeZone = '"+zone+"'"); err != nil {
			return err
		}
		described, err := tx.Conn().PgConn().Prepare(ctx, "", sql, nil)
		if err != nil {
			return err
		}
		var names, values []string
		for i, field := range described.Fields {
			v.columns, names, values = append(v.columns, field.Name), append(names, fmt.Sprint("c", i)), append(values, fmt.Sprintf("to_json(c%d)", i))
		}
		result := tx.Conn().PgConn().ExecParams(ctx, fmt.Sprintf("SELECT %s FROM (%s\n) q (%s)", strings.Join(values, ", "), sql, strings.Join(names, ", ")), nil, nil, nil, nil).Read()
		for _, row := range result.Rows {
			raw := make([]json.RawMessage, len(row))
			for i, value := range row {
				raw[i] = json.RawMessage(cmp.Or(string(value), "null"))
			}
			v.rows = append(v.rows, spellRow(raw))
		}
		return result.Err
	})
	if pg, is := errors.AsType[*pgconn.PgError](err); is {
		return verdict{failure: pg.Message, state: pg.Code}
	}
	f.Must(err)
	return v
}

// spellRow leaves out what Remit respells: a timestamp's zone, and the padding of a char.
func spellRow(row []json.RawMessage) string {
	var values []string
	for _, raw := range row {
		value, _ := exactjson.Parse(raw)
		if at, err := time.Parse(time.RFC3339, value.Text); err == nil {
			value.Text = at.UTC().Format(time.RFC3339Nano)
		}
		value.Text = strings.TrimRight(value.Text, " ")
		values = append(values, value.String())
	}
	return strings.Join(values, "|")
}

// differs says how Remit's verdict is not PostgreSQL's, or nothing.
func differs(got, want verdict, ordered bool) string {
	if !ordered {
		slices.Sort(got.rows)
		slices.Sort(want.rows)
	}
	if want.failure != "" && strings.Contains(got.failure, want.failure) ||
		want.failure == "" && got.failure == "" && slices.Equal(got.columns, want.columns) && slices.Equal(got.rows, want.rows) {
		return ""
	}
	return fmt.Sprintf("\n got %.600v\nwant %.600v", fmt.Sprint(got), fmt.Sprint(want))
}

// newCaller makes a caller in any app.
func newCaller(t testing.TB, f *nodetest.Fixture, slug, agent string) nodetest.Caller {
	own := *f
	own.T = t
	return (&nodetest.Books{Fixture: &own, Slug: slug}).Agent(agent)
}
