# Post to Slack when a signed webhook arrives
agent: AGENT
trigger: {type: webhook, secret: webhook_key}
steps:
  - tool: send_slack
    channel: "#general"
    text: "A webhook arrived: {{ trigger.body.type }}"
