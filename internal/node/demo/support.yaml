app: support
name: Demo support
timezone: Europe/Berlin

tables:
  customers:
    confidential: [notes, iban]
    columns:
      name: {type: text, required: true}
      email: text
      notes: {type: text, description: What our staff say of the customer among themselves.}
      iban: text
  orders:
    columns:
      number: {type: text, required: true, unique: true}
      customer_uid: {type: reference, table: customers, required: true}
      item: text
      status: {type: enum, values: [in_production, shipped, delivered]}
  tickets:
    description: What customers have written to us, and our answers.
    untrusted: [subject, body]
    columns:
      subject: {type: text, required: true}
      customer_uid: {type: reference, table: customers, required: true}
      body: text
      reply: text
      status: {type: enum, values: [open, answered], default: open}

roles:
  support:
    description: Answers one customer's tickets.
    grants: [tickets:list, tickets:get, tickets:update, orders:list, orders:get, customers:list, customers:get]
    rows:
      customers: "uid = scope.customer"
      orders: "customer_uid = scope.customer"
      tickets: "customer_uid = scope.customer"
    readonly: {tickets: [subject, body, customer_uid]}

agents:
  help_desk:
    instructions: Answer each open ticket in its reply, and mark it as answered.
    roles: [support]
    auto_approve: true
