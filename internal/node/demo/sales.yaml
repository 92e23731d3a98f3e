app: sales
name: Demo sales
timezone: Europe/Berlin

tables:
  customers:
    columns:
      name: {type: text, required: true}
      contact: text
      email: text
  quotes:
    description: Offers that we have made.
    columns:
      title: {type: text, required: true}
      customer_uid: {type: reference, table: customers}
      value: decimal
      stage: {type: enum, values: [sent, accepted, declined], default: sent}
      reminders: {type: integer, default: 0}
      reminded_at: timestamp
  do_not_contact:
    columns:
      address: {type: text, required: true}

roles:
  follow_up:
    grants: [quotes:list, quotes:get, quotes:update, customers:list, customers:get, "tools:*"]

agents:
  sales_assistant: {roles: [follow_up], auto_approve: true}

outbound:
  exclude_recipients_in: [do_not_contact.address]

templates:
  reminder: |
    Dear {{ quote.customer.contact }},

    We sent you our offer for "{{ quote.title }}", at {{ quote.value }} euros. May we answer any questions about it?

    Kind regards

playbooks:
  remind_of_quotes:
    description: Drafts a reminder for each quote that has had no answer.
    agent: sales_assistant
    trigger: {type: schedule, cron: "0 9 * * 1-5"}
    steps:
      - tool: query_collection
        collection: quotes
        filter: "stage = 'sent' AND (reminded_at IS NULL OR reminded_at < now - 14_days)"
        as: unanswered
      - for_each: "{{ unanswered.rows }}"
        as: quote
        steps:
          - tool: draft_for_approval
            underlying: send_email
            payload:
              to: "{{ quote.customer.email }}"
              subject: "Our offer: {{ quote.title }}"
              template_id: reminder
            reasoning: "{{ agent.reasoning }} It has had no answer."
          - tool: update_records
            collection: quotes
            filter: "uid = {{ quote.uid }}"
            set: {reminded_at: "{{ now }}", reminders: "{{ record.reminders + 1 }}"}

  plan_delivery:
    description: Asks how an accepted quote is delivered.
    agent: sales_assistant
    trigger: {type: data_change, collection: quotes, on: [update], where: "changed('stage') AND new.stage = 'accepted'"}
    let: {quote: trigger.record}
    steps:
      - tool: ask_human
        user_id: admin@demo.example
        question: "{{ quote.customer.name }} accepted {{ quote.title }}. Do we assemble it on site?"
        options: ["yes", "no"]
        as: assembly
      - if: "assembly.answer = 'yes'"
        tool: create_task
        title: "Book fitters for {{ quote.title }}"
        assignee: admin@demo.example
        due_date: "{{ today + 5_days }}"

  tell_the_workshop:
    agent: sales_assistant
    trigger: {type: user_triggered, collection: quotes, button_label: Tell the workshop}
    steps:
      - tool: send_slack
        channel: "#workshop"
        text: "Coming up: {{ trigger.record.title }} for {{ trigger.record.customer.name }}."
      - tool: notify_user
        user_id: "{{ trigger.user.email }}"
        title: "The message about {{ trigger.record.title }} was approved"
        link: "/quotes/{{ trigger.record.uid }}"
