# Draft an email, by a button on a row
agent: AGENT
trigger: {type: user_triggered, collection: TABLE, button_label: Draft an email}
steps:
  - tool: draft_for_approval
    underlying: send_email
    owner: "{{ trigger.user.email }}"
    payload:
      to: EMAIL
      subject: About one of our TABLE
      body: "{{ agent.reasoning }}"
