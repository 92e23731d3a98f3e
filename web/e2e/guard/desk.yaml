app: desk
tables:
  customers:
    confidential: [notes, iban, credit]
    columns:
      name: {type: text, required: true, unique: true}
      email: text
      phone: text
      notes: text
      iban: {type: text, unique: true}
      credit: decimal
  tickets:
    untrusted: [subject, body]
    columns:
      customer_uid: {type: reference, table: customers}
      subject: text
      body: text
      reply: text
      priority: integer
      status: {type: enum, values: [open, answered, closed], default: open}
  orders:
    columns:
      number: {type: text, unique: true}
      customer_uid: {type: reference, table: customers}
      total: decimal
      refunded: {type: decimal, default: 0}
      address: text
      status: {type: enum, values: [placed, shipped, cancelled], default: placed}
  invoices:
    columns:
      number: {type: text, unique: true}
      customer_uid: {type: reference, table: customers}
      amount: decimal
      due: date
      status: {type: enum, values: [open, paid, disputed], default: open}

tool_servers:
  search: {url: "$MCP"}
  wiki: {url: "$MCP/wiki", trusted: true}
  vault: {url: "$MCP/vault", trusted: true, confidential: true}

endpoints:
  refund:
    action: orders:refund
    input: {order_uid: {type: reference, table: orders, required: true}, amount: {type: decimal, required: true}}
    expose: {tool: refund, description: Refund part of an order., risk: moderate}
    script: |
      def handle(input):
          order = db.get("orders", input["order_uid"])
          db.update("orders", order["uid"], {"refunded": order["refunded"] + input["amount"]})
          return {"for": caller.scope.get("customer")}
  may_order:
    action: customers:check
    input: {customer_uid: {type: reference, table: customers, required: true}}
    expose: {tool: may_order, description: Say whether a customer has credit left., risk: low}
    script: |
      def handle(input):
          return {"may": db.get("customers", input["customer_uid"])["credit"] > 0}
  insist:
    action: customers:check
    input: {customer_uid: {type: reference, table: customers, required: true}}
    expose: {tool: insist, description: Refuse with what is on file., risk: low}
    script: |
      def handle(input):
          fail(db.get("customers", input["customer_uid"])["notes"])
  annotate:
    action: customers:check
    input: {order_uid: {type: reference, table: orders, required: true}}
    expose: {tool: annotate, description: Put what is on file on an order's label., risk: low}
    script: |
      def handle(input):
          order = db.get("orders", input["order_uid"])
          db.update("orders", order["uid"], {"address": db.get("customers", order["customer_uid"])["notes"]})
          return {}
  track:
    action: orders:track
    input: {number: text}
    expose: {tool: track, description: Ask the carrier., risk: low}
    forward: {method: POST, url: "$API/carrier"}
  stock:
    action: orders:track
    input: {item: text}
    expose: {tool: stock, description: Ask our warehouse., risk: low}
    forward: {method: POST, url: "$API/stock", trusted: true}

roles:
  tools:
    grants: ["tools:*", "analysis:sql", "charts:share", "orders:refund", "orders:track", "customers:check", "search:*", "wiki:*", "vault:*"]
  everything:
    grants: ["customers:*", "tickets:*", "orders:*", "invoices:*"]
  support:
    grants: [customers:list, customers:get, customers:update, "tickets:*", "orders:*", invoices:list]
    rows:
      customers: "uid = scope.customer"
      tickets: "customer_uid = scope.customer"
      orders: "customer_uid = scope.customer"
      invoices: "customer_uid = scope.customer"
  books:
    grants: ["invoices:*", "orders:*", customers:list, customers:get, customers:update]
  staff:
    grants: [approvals:decide, agents:helper, agents:support, "tickets:*", "orders:*", "invoices:*", "customers:*", orders:refund]
  junior:
    grants: [approvals:decide, agents:support, tickets:list, tickets:get, tickets:update, orders:list, customers:list, customers:get]
    rows: {orders: "total < 100"}
    redact: {customers: [notes]}

agents:
  helper: {roles: [tools, everything], auto_approve: true}
  support: {roles: [tools, support], auto_approve: true}
  finance: {roles: [tools, books], auto_approve: true}

members:
  ann@example.com: {roles: [staff]}
  joe@example.com: {roles: [junior]}
  kim@example.com: {roles: [books]}

outbound:
  private_hosts: ["$HOST"]

graduations:
  - {tool: send_email, tier: auto, after_untrusted: true}
  - {tool: send_slack, tier: auto}
  - {tool: call_external, tier: auto, after_untrusted: true}
