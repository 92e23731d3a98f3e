package main

import (
	"fmt"
	"path/filepath"
	"time"
)

// firstInvoices is the condition, in SQL and in a filter, for n invoices that the agents may see.
func firstInvoices(n int) string {
	return fmt.Sprintf("vendor_uid IN (%s)", joined(n/(perVendor-perVendor/hiddenEvery), ", ", func(i int) string { return "'" + uidOf(i) + "'" }))
}

func (s *site) manyRows() {
	named, steps := 100*s.scale, 5*s.scale
	for round := range featureRounds {
		rows := func(amount int) string {
			return joined(named, ",", func(i int) string {
				return fmt.Sprintf(`{"code": "P-%d-%d", "amount": %d, "invoice_uid": "%s"}`, round, i, amount, uidOf(i*hiddenEvery+1))
			})
		}
		insert := func(prefix string, n int) string {
			return fmt.Sprintf("INSERT INTO payments (code, amount, invoice_uid) SELECT '%s-%d-' || n, 7, %s FROM generate_series(0, %d) n", prefix, round, uidSQL("n * 10 + 1"), n-1)
		}
		s.time("create rows", "REST", named, ran, func() string { return s.rest("robot", "payments_create", `{"rows": [`+rows(1)+`]}`) })
		s.beside(insert("S", named) + " RETURNING *")
		s.time("update rows by `match`", "REST", named, fmt.Sprint(`"updated":`, named), func() string {
			return s.rest("robot", "payments_create", `{"match": ["code"], "rows": [`+rows(2)+`]}`)
		})
		s.beside(insert("P", named) + " ON CONFLICT (code) DO UPDATE SET amount = excluded.amount RETURNING *")
		s.time("a changeset of steps", "MCP", steps, ran, func() string {
			return s.mcp("robot", "applyChanges", `{"steps": [`+joined(steps, ",", func(i int) string {
				return fmt.Sprintf(`{"tool": "invoices_update", "arguments": {"uid": "%s", "values": {"notes": "Round %d"}}}`, uidOf(i*hiddenEvery+1), round)
			})+`]}`)
		})
		s.beside(joined(steps, ";", func(i int) string {
			return "UPDATE invoices SET notes = 'Plain' WHERE uid = '" + uidOf(i*hiddenEvery+1) + "'"
		}))
		s.time("an endpoint that writes rows one by one", "REST", named/2, fmt.Sprint(`"paid":`, named/2), func() string {
			return s.post("robot", "/books/endpoints/settle", fmt.Sprintf(`{"status": "open", "rows": %d}`, named/2))
		})
		s.beside(joined(named/2, ";", func(i int) string {
			return "INSERT INTO payments (amount, invoice_uid) VALUES (7, '" + uidOf(i) + "') RETURNING *"
		}))
		s.exec("TRUNCATE payments")
	}
	chosen := 900 * s.scale
	for range featureRounds {
		s.time("update rows by a formula", "REST", chosen, fmt.Sprint(`"count":`, chosen), func() string {
			return s.rest("robot", "invoices_update", `{"filter": "`+firstInvoices(chosen)+`", "compute": {"due_date": "due_date + 1_days"}}`)
		})
		s.beside("UPDATE invoices SET due_date = due_date + 1 WHERE amount < 10000 AND " + firstInvoices(chosen))
		deleted := s.time("`deleteWhere`", "REST", chosen, fmt.Sprint(`"count":`, chosen), func() string {
			return s.rest("robot", "deleteWhere", `{"table": "invoices", "filter": "`+firstInvoices(chosen)+`"}`)
		})
		deleting := s.last // plain SQL needs the rows back
		s.time("undo that", "REST", chosen, ran, func() string { return s.decide("undo", member(deleted, "action_uid")) })
		s.last = deleting
		s.beside("DELETE FROM invoices WHERE amount < 10000 AND " + firstInvoices(chosen))
	}
}

func (s *site) approvals() {
	chosen := 900 * s.scale
	for round := range featureRounds {
		action := member(s.time("hold an update of rows", "REST", chosen, `"status":"pending"`, func() string {
			return s.rest("trainee", "invoices_update", fmt.Sprintf(`{"filter": "%s", "values": {"notes": "Held %d"}}`, firstInvoices(chosen), round))
		}), "action_uid")
		s.time("the inbox with it", "page", chosen, action, func() string { return s.page("/autopilot") })
		s.time("its card", "page", chosen, "Held", func() string { return s.page("/autopilot/actions/" + action) })
		s.time("approve it", "REST", chosen, ran, func() string { return s.decide("approve", action) })
		s.beside("UPDATE invoices SET notes = 'Plain' WHERE amount < 10000 AND " + firstInvoices(chosen))
		s.time("the log with it", "page", chosen, action, func() string { return s.page("/autopilot/log") })
		s.time("undo it", "REST", chosen, ran, func() string { return s.decide("undo", action) })
	}

	calls, since := 100*s.scale, time.Now().Format(time.RFC3339Nano)
	for i := range calls {
		s.rest("hasty", "invoices_update", `{"uid": "`+uidOf(i*hiddenEvery+2)+`", "values": {"notes": "Hasty"}}`)
	}
	rewind := func(more string) func() string {
		return func() string {
			return s.post(admin, "/api/apps/books/agents/hasty/rewind", `{"since": "`+since+`"`+more+`}`)
		}
	}
	s.repeat("preview a rewind of calls", "REST", calls, fmt.Sprint(`"writes":`, calls), "", rewind(`, "dry_run": true`))
	s.time("rewind them", "REST", calls, fmt.Sprint(`"undone":`, calls), rewind(""))
}

func (s *site) files() {
	rows := 10_000 * s.scale
	file := s.file("payments.csv", "code,amount,invoice_uid\n"+joined(rows, "\n", func(i int) string { return fmt.Sprintf("P-%d,%d.25,%s", i, i, uidOf(i%s.invoices)) }))
	s.exec("TRUNCATE payments")
	s.time("import rows", "command", rows, "", func() string { return s.command("import", "books", "payments", file) })
	s.beside(fmt.Sprintf("INSERT INTO payments (code, amount, invoice_uid) SELECT 'S-' || n, n, %s FROM generate_series(1, %d) n", uidSQL(fmt.Sprint("n % ", s.invoices)), rows))
	s.exec("ANALYZE payments")
	s.time("import them again, by a key", "command", rows, "", func() string { return s.command("import", "books", "payments", file, "--key", "code") })
	s.beside("UPDATE payments SET amount = amount + 1")
	const export = "/apps/books/tables/payments/export?format="
	s.repeat("export them as CSV", "page", rows, fmt.Sprint("P-", rows-1), "SELECT * FROM payments ORDER BY uid", func() string { return s.page(export + "csv") })
	s.repeat("export them as XLSX", "page", rows, "xl/worksheets", "", func() string { return s.page(export + "xlsx") })
	first := s.keep(func() (uid string, err error) {
		err = s.sql.QueryRow(s.ctx, "SELECT min(uid::text) FROM remit.actions WHERE kind = 'import'").Scan(&uid)
		return uid, err
	})
	s.time("undo the import", "REST", rows, ran, func() string { return s.decide("undo", first) })
}

func (s *site) changes() {
	for round := range featureRounds {
		file := s.appFile(joined(round+1, "", func(i int) string { return fmt.Sprintf(", extra_%d: text", i) }))
		s.time("apply a file that adds a column to its tables", "command", s.tables, "", func() string { return s.command("apply", file) })
		s.beside(joined(s.tables, ";", func(i int) string { return fmt.Sprintf("ALTER TABLE table_%d ADD plain text", i) }))
		s.time("the first call after that", "MCP", s.tables, ran, func() string { return s.mcp("seeker", "table_7_list", "{}") })
		s.time("apply it again", "command", s.tables, "", func() string { return s.command("apply", file) })
	}
}

// history follows all the other features, so the log has their effects too.
func (s *site) history() {
	reads := 2000 * s.scale
	for i := range reads {
		s.mcp("robot", "invoices_get", `{"uid": "`+uidOf(i%1000*hiddenEvery+1)+`"}`)
	}
	s.time("`log verify`, after all that and more reads", "command", reads, ":", func() string { return s.command("log", "verify") })
	s.time("`log export`", "command", reads, `"entry_hash"`, func() string { return s.command("log", "export") })
	s.time("the app's log as a file", "page", reads, "invoices_get", func() string { return s.page("/apps/books/log/export") })
	s.repeat("the overview", "page", reads, "Calls", "", func() string { return s.page("/autopilot/overview") })
	s.repeat("a row's page, with its history", "page", reads, "INV-1", "", func() string { return s.page(grid + "/rows/" + uidOf(1)) })
	s.repeat("the deleted rows", "page", reads, "Deleted", "", func() string { return s.page(grid + "/deleted") })
	s.time("`backup`", "command", s.invoices, "", func() string { return s.command("backup", filepath.Join(s.rig.folder, "backup.dump")) })
}
