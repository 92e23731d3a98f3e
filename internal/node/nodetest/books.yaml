tables:
  vendors:
    columns:
      name: {type: text, required: true, unique: true}
      email: text
      iban: text
  invoices:
    columns:
      number: {type: text, unique: true}
      amount: decimal
      status: {type: enum, values: [open, paid], default: open}
      note: text
      due: date
      vendor_uid: {type: reference, table: vendors}
  payments:
    columns:
      amount: decimal
      invoice_uid: {type: reference, table: invoices}

endpoints:
  pay:
    action: invoices:pay
    input:
      invoice_uid: {type: reference, table: invoices, required: true}
      amount: {type: decimal, required: true}
    expose: {tool: pay_invoice, description: Pay at most what is owed on an invoice., risk: moderate}
    script: |
      def handle(input):
          invoice = db.get("invoices", input["invoice_uid"])
          owed = invoice["amount"] - sum([p["amount"] for p in db.list("payments", where = {"invoice_uid": invoice["uid"]})])
          if input["amount"] > owed:
              fail("pay at most %s" % owed)
          payment = db.create("payments", {"invoice_uid": invoice["uid"], "amount": input["amount"]})
          if input["amount"] == owed:
              db.update("invoices", invoice["uid"], {"status": "paid"})
          return {"payment_uid": payment["uid"], "owed": owed - input["amount"]}

roles:
  clerk:
    grants: ["vendors:*", "invoices:*", "payments:*", "invoices:pay", "tools:*"]
  approver:
    grants: ["vendors:*", "invoices:*", "payments:*", "approvals:decide"]
  reader:
    grants: ["vendors:list", "vendors:get", "invoices:list", "invoices:get"]

agents:
  careful: {roles: [clerk]}
  trusted: {roles: [clerk], auto_approve: true}

members:
  ada@example.com: {roles: [approver]}
  bob@example.com: {roles: [reader]}
