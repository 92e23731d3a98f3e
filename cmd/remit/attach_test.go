package main

import (
	"testing"

	"remit/internal/platform/postgres/pgtest"
)

func TestAttachAndDetach(t *testing.T) {
	address := pgtest.URL(t)
	sh := embedded(t).with("REMIT_DATABASE_URL=" + address)
	sh.execute(address, `CREATE TABLE public."Order Details" (id serial PRIMARY KEY, "Unit Price" real, photo bytea)`)
	sh.pipe("app: shop", "apply", "-")

	sh.contains(sh.run("attach", "shop", "public.Order Details", "--dry-run"), "CREATE TRIGGER remit_journal", `ON TABLE public."Order Details"`, "Dry run")
	sh.refuses("no attached table", "", "detach", "shop", "order_details")
	sh.refuses("belongs to Remit", "", "attach", "shop", "remit.people")
	stdout, stderr, err := sh.try("", "attach", "shop", "public.Order Details")
	sh.must(err)
	sh.equal(stdout, "- attach public.\"Order Details\" as order_details (unit_price)\n")
	sh.contains(stderr, "photo is left out")

	sh.execute(address, `ALTER TABLE public."Order Details" ADD note text`)
	_, stderr, err = sh.try("", "attach", "shop", "public.Order Details")
	sh.must(err)
	sh.contains(stderr, "column note (text) was added", "--accept")
	sh.contains(sh.run("attach", "shop", "public.Order Details", "--accept"), "show in order_details note")
	sh.contains(sh.run("detach", "shop", "order_details"), "detach order_details")
}
