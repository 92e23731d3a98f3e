app: demo
name: Demo books
timezone: Europe/Berlin
approval_expiry: 45d

tables:
  vendors:
    description: Companies that send us invoices.
    columns:
      name: {type: text, required: true, unique: true}
      category: {type: enum, values: [materials, logistics, software, facilities, services]}
      email: text
      iban: text
      terms_days: {type: integer, default: 30}
  invoices:
    description: Bills that we owe.
    columns:
      invoice_number: {type: text, required: true, unique: true}
      vendor_uid: {type: reference, table: vendors}
      amount: {type: decimal, required: true}
      status: {type: enum, values: [open, paid, disputed], default: open, index: true}
      issued_on: date
      due_date: date
      notes: text
  payments:
    description: Money that we have paid against an invoice.
    locks: [update]
    columns:
      invoice_uid: {type: reference, table: invoices, required: true}
      amount: {type: decimal, required: true}
      paid_on: date

roles:
  analyst:
    description: Reads the books, without bank details.
    grants: [invoices:list, invoices:get, vendors:list, vendors:get, payments:list, payments:get, analysis:sql, charts:share]
    redact: {vendors: [iban]}
  clerk:
    description: Keeps invoices under 10,000 up to date, and cannot mark one paid.
    grants: ["invoices:*", vendors:list, vendors:get, vendors:update, payments:list]
    rows: {invoices: "amount < 10000"}
    readonly: {invoices: [status]}
    redact: {vendors: [iban]}
  payer:
    description: Pays invoices, up to what is owed, and tells the vendor.
    grants: [invoices:pay, tools:send_email]
  approver:
    description: Decides in the inbox, and chats with the agents.
    grants: [approvals:decide, "invoices:*", "vendors:*", "payments:*", invoices:pay, analysis:sql, agents:bookkeeper, agents:reporter]
  controller:
    description: Approves what the rules hold.
    grants: ["invoices:*", "vendors:*", "payments:*"]
  auditor:
    description: Reads the books and the whole log, without bank details.
    grants: [log:read, invoices:list, invoices:get, vendors:list, vendors:get, payments:list, payments:get]
    redact: {vendors: [iban]}

members:
  auditor@demo.example: {roles: [auditor]}
  controller1@demo.example: {roles: [controller]}
  controller2@demo.example: {roles: [controller]}

rules:
  payment_terms:
    table: vendors
    ops: [update]
    when: "changed('terms_days')"
    approvers: [controller]
    approvals: 2
  paid_invoices:
    table: invoices
    ops: [delete]
    when: "old.status = 'paid'"
    refuse: A paid invoice stays in the books.

agents:
  bookkeeper:
    instructions: Keep the invoices up to date. When you are not sure, ask.
    roles: [clerk, payer]
  reporter:
    instructions: Answer questions about spending with figures and charts.
    roles: [analyst]
  night_shift:
    roles: [clerk]
    auto_approve: true
    budgets:
      - {rows_written: 200, per: day}
      - {sum: invoices.amount, max: 5000, per: day}

endpoints:
  pay_invoice:
    action: invoices:pay
    input:
      invoice_uid: {type: reference, table: invoices, required: true}
      amount: {type: decimal, required: true}
    expose:
      tool: pay_invoice
      description: Record a payment against an invoice, for all or part of what is outstanding.
      risk: high
    script: |
      def handle(input):
          invoice = db.get("invoices", input["invoice_uid"])
          if invoice["status"] == "disputed":
              fail("a disputed invoice cannot be paid")
          payments = db.list("payments", where = {"invoice_uid": invoice["uid"]})
          left = invoice["amount"] - sum([payment["amount"] for payment in payments]) - input["amount"]
          if input["amount"] <= 0 or left < 0:
              fail("only %s is outstanding" % (left + input["amount"]))
          db.create("payments", {"invoice_uid": invoice["uid"], "amount": input["amount"], "paid_on": today})
          if left == 0:
              db.update("invoices", invoice["uid"], {"status": "paid"})
          return {"outstanding": left}
