package talk

import (
	"github.com/google/uuid"

	"remit/internal/lib/llm"
	"remit/internal/platform/exactjson"
	"remit/internal/work/chat"
	views "remit/views/talk"
)

func turnsOf(thread *chat.Thread) (turns []views.Turn) {
	for _, turn := range thread.Turns {
		shown := views.Turn{ByPerson: turn.Role == llm.User, Text: turn.Text}
		for i, asked := range turn.Calls {
			call := views.Call{Tool: asked.Name, Arguments: asked.Arguments}
			if i < len(turn.Outcomes) {
				outcome := turn.Outcomes[i]
				call.Status, call.Answer, call.Chart = outcome.Status, outcome.Content, chartOf(outcome)
				if uid, err := uuid.Parse(outcome.Action); err == nil {
					call.Action = uid
				}
			}
			shown.Calls = append(shown.Calls, call)
		}
		turns = append(turns, shown)
	}
	return turns
}

// chartOf returns the uid of the chart that a call drew, or "".
func chartOf(outcome chat.Outcome) string {
	envelope, _ := exactjson.Parse([]byte(outcome.Content)) // what cannot be read names no chart
	return envelope.Get("result").Get("chart_uid").Text
}
