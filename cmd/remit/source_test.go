package main

import (
	"strings"
	"testing"

	"remit/internal/platform/postgres/pgtest"
)

func TestSourceCommands(t *testing.T) {
	theirs := pgtest.EmptyURL(t)
	sh := embedded(t).with("REMIT_DATABASE_URL=" + pgtest.URL(t))
	sh.execute(theirs, "CREATE TABLE public.orders (id serial PRIMARY KEY, total numeric)")
	sh.pipe("app: shop", "apply", "-")

	for _, args := range [][]string{{"source", "add", "far", theirs + "&password=hunter2"}, {"source", "add", theirs + "&password=hunter2"}} {
		if _, stderr, err := sh.try("", args...); err == nil || !strings.Contains(stderr, "standard input") || strings.Contains(stderr, "hunter2") {
			t.Errorf("%v: %s", err, stderr)
		}
	}
	sh.contains(sh.pipe(theirs+"\n", "source", "add", "far"), "healthy", "PostgreSQL")
	sh.contains(sh.run("attach", "shop", "--source", "far", "public.orders", "--dry-run"), "In the source far", "remit_link.receipts", "CREATE TRIGGER")
	sh.contains(sh.run("attach", "shop", "--source", "far", "public.orders", "--lock", "delete"), "attach public.orders in the source far")
	sh.contains(sh.run("export", "shop"), "source: far", "delete")
	sh.contains(sh.run("source", "list"), "far", "healthy", "shop")
	sh.contains(sh.run("source", "test", "far", "--sql"), "GRANT INSERT, SELECT, TRIGGER, UPDATE ON TABLE public.orders", "-- CREATE TRIGGER")

	sh.execute(theirs, "ALTER TABLE public.orders ADD note text")
	sh.refuses("say which with --source", "", "attach", "shop", "public.orders", "--accept")
	sh.contains(sh.run("attach", "shop", "--source", "far", "public.orders", "--accept"), "show in orders note")
	sh.refuses("attached to shop", "", "source", "remove", "far")
	sh.contains(sh.run("detach", "shop", "--source", "far"), "detach orders")
	sh.run("source", "remove", "far")
	sh.refuses("There is no source", "", "source", "test", "far")
}
