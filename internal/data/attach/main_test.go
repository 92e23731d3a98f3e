package attach_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"remit/internal/access/catalog"
	"remit/internal/data/attach"
	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// team is someone's own database, in a transaction that is rolled back.
type team struct {
	*testing.T
	tx *database.Tx
}

func inDatabase(t *testing.T, test func(team)) {
	t.Parallel()
	err := pgtest.Open(t).Transact(t.Context(), func(tx *database.Tx) error {
		d := team{t, tx}
		d.exec("SET LOCAL search_path = public")
		test(d)
		return context.Canceled
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

// try runs a subtest after some SQL, and takes both back.
func (d team) try(sql string, test func(team)) {
	d.Run(fmt.Sprintf("%.70s", sql), func(t *testing.T) {
		inner := team{t, d.tx}
		inner.exec("SAVEPOINT test")
		defer inner.exec("ROLLBACK TO test")
		inner.exec(sql)
		test(inner)
	})
}

func (d team) exec(sql string) {
	d.Helper()
	_, err := d.tx.Exec(d.Context(), sql)
	d.must(err)
}

func (d team) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d team) want(got, want any) {
	d.Helper()
	if got != want {
		d.Errorf("\ngot  %v\nwant %v", got, want)
	}
}

func public(table string) catalog.RelationName {
	return catalog.RelationName{Schema: "public", Table: table}
}

func tableOf(name string) *catalog.Table {
	return &catalog.Table{Name: name, Source: &catalog.Source{RelationName: public(name)}}
}

// inspect describes a table of the schema public, or returns nil.
func (d team) inspect(name string) *attach.Found {
	d.Helper()
	found, err := attach.Inspect(d.Context(), d.tx, []*catalog.Table{tableOf(name)})
	d.must(err)
	return found[public(name)]
}

// app attaches tables, and derives their columns.
func (d team) app(names ...string) *catalog.App {
	d.Helper()
	app := &catalog.App{}
	for _, name := range names {
		table := tableOf(name)
		table.Source.Relation = &d.inspect(name).Relation
		app.Tables = append(app.Tables, table)
	}
	for _, table := range app.Tables {
		d.must(attach.Derive(app, table))
	}
	return app
}

// marked lists the words whose conditions hold, each after a space.
func marked(words ...mark) (text string) {
	for _, m := range words {
		if m.holds {
			text += " " + m.word
		}
	}
	return text
}

type mark struct {
	word  string
	holds bool
}
