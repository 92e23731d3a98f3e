app: shop
approval_expiry: 9000d
tables:
  vendors:
    columns: {name: text, iban: text}
  items:
    columns: {name: text, price: decimal, stock: integer, vendor_uid: {type: reference, table: vendors}}
roles:
  all: {grants: ["vendors:*", "items:*", items:reprice, "tools:*"]}
  blind: {grants: [approvals:decide, vendors:list, items:list], redact: {vendors: [iban]}}
agents:
  asker: {roles: [all]}
  doer: {roles: [all], auto_approve: true}
members:
  guest@example.com: {roles: [blind]}
endpoints:
  reprice:
    action: items:reprice
    input: {item_uid: {type: reference, table: items}}
    expose: {tool: reprice, description: Double a price.}
    script: |
      def handle(input):
          item = db.get("items", input["item_uid"])
          return db.update("items", item["uid"], {"price": item["price"] * 2})
graduations:
  - {tool: send_email, recipients: [acme.example], undo_window: 9000d}
playbooks:
  restock:
    agent: asker
    trigger: {type: user_triggered}
    steps:
      - {tool: query_collection, collection: items, filter: "name = 'chair'", as: found}
      - {tool: items_update, uid: "{{ found.rows[0].uid }}", values: {stock: 50}}
      - {tool: create_task, title: "Restocked {{ found.rows[0].name }}"}
  hook:
    agent: doer
    trigger: {type: webhook, secret: stripe, signature: github}
    steps: [{tool: items_create, values: {name: "{{ trigger.body.name }}"}}]
