package main

import (
	"fmt"
	"strings"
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

func TestHideFromSaysWhenItHidesNothing(t *testing.T) {
	address := pgtest.URL(t)
	sh := embedded(t).with("REMIT_DATABASE_URL=" + address)
	sh.execute(address, `CREATE TABLE public.customers (id serial PRIMARY KEY, phone text)`)
	sh.pipe("{app: shop, roles: {support: {}}}", "apply", "-")

	for _, step := range []struct{ name, alter, prints, hides string }{
		{name: "a table that is not attached yet", prints: "attach public.customers"},
		{name: "no drift", prints: "No changes."},
		{name: "a new column", alter: "ADD tax_id text", prints: "show in customers tax_id", hides: "customers.tax_id"},
		{name: "only a rename", alter: "RENAME phone TO mobile", prints: "phone was renamed to mobile"},
	} {
		if step.alter != "" {
			sh.execute(address, "ALTER TABLE public.customers "+step.alter)
		}
		stdout, stderr, err := sh.try("", "attach", "shop", "public.customers", "--accept", "--hide-from", "support")
		sh.must(err)
		sh.contains(stdout, step.prints)
		hid, warned := strings.Contains(stdout, "hide from support "+step.hides), strings.Contains(stderr, "warning: --hide-from hides nothing")
		if hid != (step.hides != "") || warned == hid {
			t.Errorf("with %s it printed:\n%s%s", step.name, stdout, stderr)
		}
	}
	sh.refuses("no role", "", "attach", "shop", "public.customers", "--accept", "--hide-from", "nobody")
}
