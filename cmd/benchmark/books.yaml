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
  crew_1: {roles: [clerk], auto_approve: true}
  crew_2: {roles: [clerk], auto_approve: true}
  crew_3: {roles: [clerk], auto_approve: true}
  crew_4: {roles: [clerk], auto_approve: true}
  crew_5: {roles: [clerk], auto_approve: true}
  crew_6: {roles: [clerk], auto_approve: true}
  crew_7: {roles: [clerk], auto_approve: true}
  crew_8: {roles: [clerk], auto_approve: true}
  crew_9: {roles: [clerk], auto_approve: true}
  crew_10: {roles: [clerk], auto_approve: true}
  crew_11: {roles: [clerk], auto_approve: true}
  crew_12: {roles: [clerk], auto_approve: true}
  crew_13: {roles: [clerk], auto_approve: true}
  crew_14: {roles: [clerk], auto_approve: true}
  crew_15: {roles: [clerk], auto_approve: true}
  crew_16: {roles: [clerk], auto_approve: true}

members:
  approver@example.com: {roles: [approver]}
  clerk@example.com: {roles: [clerk]}
