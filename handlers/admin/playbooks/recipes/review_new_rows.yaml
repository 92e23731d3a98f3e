# Ask about each new row, then make a task
agent: AGENT
trigger: {type: data_change, collection: TABLE, on: [create]}
steps:
  - tool: ask_human
    user_id: EMAIL
    question: "{{ agent.reasoning }} Does it need a follow-up?"
    options: ["yes", "no"]
    timeout: 48h
    as: review
  - if: "review.answer = 'yes'"
    tool: create_task
    title: Follow up on a new row of TABLE
    description: "{{ agent.reasoning }}"
    assignee: EMAIL
    due_date: "{{ today + 3_days }}"
