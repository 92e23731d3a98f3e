app: books
name: Books

tables:
  vendors:
    columns:
      name: {type: text, required: true, unique: true}
  invoices:
    columns:
      invoice_number: {type: text, required: true, unique: true}
      amount: {type: decimal, required: true}
      status: {type: enum, values: [open, paid, disputed], default: open, index: true}
      due_date: date
      notes: text
      vendor_uid: {type: reference, table: vendors}

roles:
  clerk:
    grants: ["invoices:*", vendors:list, vendors:get]
    rows: {invoices: "amount < 10000"}
  approver:
    grants: [approvals:decide, "invoices:*", "vendors:*"]

agents:
  robot: {roles: [clerk], auto_approve: true}
  trainee: {roles: [clerk]}

members:
  approver@example.com: {roles: [approver]}
  clerk@example.com: {roles: [clerk]}
