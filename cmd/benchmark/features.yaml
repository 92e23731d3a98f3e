app: books
name: Books

endpoints:
  settle:
    action: invoices:settle
    input:
      status: {type: text, required: true}
      rows: {type: integer, required: true}
    expose: {tool: settle_invoices, description: Pay the first invoices of a status., risk: moderate}
    script: |
      def handle(input):
          invoices = db.list("invoices", where = {"status": input["status"]}, limit = input["rows"])
          for invoice in invoices:
              db.create("payments", {"invoice_uid": invoice["uid"], "amount": invoice["amount"]})
          return {"paid": len(invoices)}

roles:
  clerk:
    grants: ["invoices:*", "vendors:*", "payments:*", invoices:settle, analysis:sql]
    rows: {invoices: "amount < 10000"}
  wide:
    grants: [WIDE]

agents:
  robot: {roles: [clerk], auto_approve: true}
  hasty: {roles: [clerk], auto_approve: true}
  trainee: {roles: [clerk]}
  seeker: {roles: [wide]}

tables:
  vendors:
    columns:
      name: {type: text, required: true, unique: true}
  invoices:
    columns:
      invoice_number: {type: text, required: true, unique: true}
      amount: {type: decimal, required: true}
      status: {type: enum, values: [open, paid, disputed], default: open, index: true}
      due_date: {type: date, index: true}
      notes: text
      vendor_uid: {type: reference, table: vendors}
  payments:
    columns:
      code: {type: text, unique: true}
      amount: decimal
      invoice_uid: {type: reference, table: invoices}
