package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	mathrand "math/rand/v2"
	"strconv"
)

//go:embed books.yaml
var booksFile string

// Invoices are numbered from 0, and each vendor has a run of them. Every tenth is past the role's row limit.
const (
	perVendor   = 100
	hiddenEvery = 10
	listed      = 50
	// newVendors get the invoices that are created, so that a list finds the same rows in every round.
	newVendors = 100
)

// books is how many invoices there are to begin with.
type books int

func (b books) vendors() int { return int(b) / perVendor }

// uidOf and uidSQL make the uid of a numbered row.
func uidOf(n int) string     { return fmt.Sprintf("00000000-0000-0000-0000-%012d", n) }
func uidSQL(n string) string { return "lpad((" + n + ")::text, 32, '0')::uuid" }

// installBooks makes a database with the app and its rows, and returns the robot's key.
func (r *rig) installBooks(ctx context.Context, database string, b books) (key string, err error) {
	progress("loading %d invoices", b)
	if key, err = r.install(ctx, database, "books", booksFile); err != nil {
		return "", err
	}
	return key, r.execute(ctx, database,
		fmt.Sprintf(`INSERT INTO app_books.vendors (uid, created_at, updated_at, name)
			SELECT %s, now(), now(), 'Vendor ' || n FROM generate_series(0, %d) n`, uidSQL("n"), b.vendors()+newVendors-1),
		fmt.Sprintf(`INSERT INTO app_books.invoices (uid, created_at, updated_at, invoice_number, amount, status, due_date, notes, vendor_uid)
			SELECT %s, now(), now(), 'INV-' || n, n %% 9000 + 0.25 + CASE WHEN n %% %d = 0 THEN 10000 ELSE 0 END,
				(ARRAY['open', 'paid', 'disputed'])[n %% 3 + 1], date '2026-01-01' + n %% 365, 'Goods delivered under order ' || n, %s
			FROM generate_series(0, %d) n`, uidSQL("n"), hiddenEvery, uidSQL(fmt.Sprint("n / ", perVendor)), b-1),
		"VACUUM ANALYZE")
}

// crewSize is how many connections call at once, and how many agents the crew has.
const crewSize = 16

// crewKeys returns a key of each agent of the crew.
func (r *rig) crewKeys(ctx context.Context, database string) (keys []string, err error) {
	keys = make([]string, crewSize)
	for i := 0; i < crewSize && err == nil; i++ {
		keys[i], err = output(r.remit(ctx, database, "key", "create", "books", fmt.Sprint("crew_", i+1)))
	}
	return keys, err
}

// call is a call of a tool, and the invoices that it must answer with.
type call struct {
	tool, arguments string
	invoices        []string
}

// workload is one kind of call, as each of the three makes it.
type workload struct {
	name           string
	remit, toolbox func(books) call
	// pgbench is a script, with the variables invoices and vendors.
	pgbench string
}

func workloads() []workload {
	return []workload{
		{
			name: "get a row", remit: get, toolbox: get,
			pgbench: fmt.Sprintf(`\set n random(0, :invoices / %[1]d - 1) * %[1]d + random(1, %[1]d - 1)
				SELECT * FROM app_books.invoices WHERE uid = %s AND amount < 10000`, hiddenEvery, uidSQL(":n::int")),
		},
		{
			name:    "list 50 rows",
			remit:   func(b books) call { return list(b, `{"filter":"vendor_uid = '%s'"}`) },
			toolbox: func(b books) call { return list(b, `{"vendor_uid":"%s"}`) },
			pgbench: fmt.Sprintf(`\set n random(0, :vendors - 1)
				SELECT * FROM app_books.invoices WHERE vendor_uid = %s AND amount < 10000 ORDER BY uid LIMIT %d`, uidSQL(":n::int"), listed),
		},
		{
			name:    "create a row",
			remit:   func(b books) call { return create(b, `{"values":%s}`) },
			toolbox: func(b books) call { return create(b, "%s") },
			pgbench: fmt.Sprintf(`\set n :vendors + random(0, %d)
				INSERT INTO app_books.invoices (uid, created_at, updated_at, invoice_number, amount, status, due_date, notes, vendor_uid)
				VALUES (gen_random_uuid(), now(), now(), 'NEW-' || gen_random_uuid(), 12.5, 'open', '2027-01-31', 'Goods delivered', %s) RETURNING *`,
				newVendors-1, uidSQL(":n::int")),
		},
	}
}

func (b books) visibleInvoice() int {
	return mathrand.IntN(int(b)/hiddenEvery)*hiddenEvery + 1 + mathrand.IntN(hiddenEvery-1)
}

func get(b books) call {
	n := b.visibleInvoice()
	return call{"invoices_get", `{"uid":"` + uidOf(n) + `"}`, []string{"INV-" + strconv.Itoa(n)}}
}

func list(b books, format string) call {
	vendor := mathrand.IntN(b.vendors())
	invoices := make([]string, 0, listed)
	for n := vendor * perVendor; len(invoices) < listed; n++ {
		if n%hiddenEvery != 0 {
			invoices = append(invoices, "INV-"+strconv.Itoa(n))
		}
	}
	return call{"invoices_list", fmt.Sprintf(format, uidOf(vendor)), invoices}
}

func create(b books, format string) call {
	number := "NEW-" + rand.Text()
	values := fmt.Sprintf(`{"invoice_number":"%s","amount":12.5,"due_date":"2027-01-31","notes":"Goods delivered","vendor_uid":"%s"}`,
		number, uidOf(b.vendors()+mathrand.IntN(newVendors)))
	return call{"invoices_create", fmt.Sprintf(format, values), []string{number}}
}
