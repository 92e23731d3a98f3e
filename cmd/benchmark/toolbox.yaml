# The statements are those that Remit's tools stand for, with the role's row limit written in.
sources:
  books:
    kind: postgres
    host: localhost
    port: 5432
    database: plain
    user: remit
    password: unused
    queryParams:
      host: ${SOCKET_FOLDER}
      sslmode: disable
      pool_max_conns: "20"
tools:
  invoices_get:
    kind: postgres-sql
    source: books
    description: Get one invoice.
    statement: SELECT * FROM app_books.invoices WHERE uid = $1 AND amount < 10000
    parameters:
      - {name: uid, type: string, description: The invoice.}
  invoices_list:
    kind: postgres-sql
    source: books
    description: List a vendor's invoices.
    statement: SELECT * FROM app_books.invoices WHERE vendor_uid = $1 AND amount < 10000 ORDER BY uid LIMIT 50
    parameters:
      - {name: vendor_uid, type: string, description: The vendor.}
  invoices_create:
    kind: postgres-sql
    source: books
    description: Create an invoice.
    statement: >
      INSERT INTO app_books.invoices (uid, created_at, updated_at, invoice_number, amount, status, due_date, notes, vendor_uid)
      VALUES (gen_random_uuid(), now(), now(), $1, $2, 'open', $3, $4, $5) RETURNING *
    parameters:
      - {name: invoice_number, type: string, description: Its number.}
      - {name: amount, type: float, description: Its amount.}
      - {name: due_date, type: string, description: When it is due.}
      - {name: notes, type: string, description: Notes.}
      - {name: vendor_uid, type: string, description: The vendor.}
