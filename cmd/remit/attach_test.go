package main

import (
	"fmt"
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
	sh.equal(stdout, "- attach public.\"Order Details\" as order_details (id, unit_price)\n")
	sh.contains(stderr, "photo is left out")

	sh.equal(sh.run("attach", "--check"), "No drift.")
	sh.execute(address, `ALTER TABLE public."Order Details" ADD note text`)
	stdout, stderr, err = sh.try("", "attach", "shop", "--check")
	sh.equal(fmt.Sprint(err), "exit status 1")
	sh.contains(stdout+stderr, "shop.order_details: column note (text) was added", "--accept")
	sh.refuses("no role", "", "attach", "shop", "public.Order Details", "--accept", "--hide-from", "nobody")
	_, stderr, err = sh.try("", "attach", "shop", "public.Order Details")
	sh.must(err)
	sh.contains(stderr, "column note (text) was added", "--accept")
	sh.contains(sh.run("attach", "shop", "public.Order Details", "--accept"), "show in order_details note")
	sh.equal(sh.run("attach", "shop", "--check"), "No drift.")

	sh.pipe("{app: shop, roles: {clerk: {redact: {order_details: [note]}, readonly: {order_details: [unit_price]}}}}", "apply", "-")
	sh.equal(sh.run("detach", "shop", "order_details"), `- detach order_details, leaving public."Order Details" as it is`)
}
