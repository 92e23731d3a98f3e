# A weekly report, by schedule
agent: AGENT
trigger: {type: schedule, cron: "0 8 * * 1"}
steps:
  - tool: aggregateRecords
    table: TABLE
    filter: "created_at > now - 7_days"
    as: week
  - tool: notify_user
    user_id: EMAIL
    title: "New in TABLE this week: {{ week.rows[0].count }}"
