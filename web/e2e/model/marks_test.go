package model

import (
	"strings"

	"remit/web/webtest"
)

// The model knows what a key has read only by the values in its answers, so it knows less than Remit must.

// learn notes the labelled values in an answer. A script copies accounts into payments, which have no label.
func (c *caller) learn(answer *webtest.Response) {
	c.toldNote = c.toldNote || strings.Contains(answer.Body, "NOTE-")
	c.toldIBAN = c.toldIBAN || strings.Contains(answer.Body, "IBAN-") && !strings.Contains(answer.Body, `"account`)
}

// peek has an agent read a labelled column by name.
func (w *world) peek() {
	agent := pick(w.random, w.agents[0], w.agents[0], w.agents[2])
	c := pick(w.random,
		call{"${vendors}_list", `{"fields": ["$iban"]}`}, call{"${invoices}_list", `{"fields": ["$note", "vendor.$iban"]}`},
		call{"${invoices}_list", `{}`}, call{"aggregateRecords", `{"table": "$invoices", "group_by": ["vendor.$iban"]}`})
	w.note("%s peeks %v", agent.name, c)
	agent.learn(w.told(agent, agent.Call(w.app.spell(c.tool), "%s", w.app.spell(c.arguments))))
}

// newContext gives an agent a new key, which has read nothing.
func (w *world) newContext() {
	agent := pick(w.random, w.agents...)
	w.note("%s gets a new key", agent.name)
	agent.Client, agent.toldNote, agent.toldIBAN = w.Agent("m", agent.name), false, false
}

// checkMarks holds the answer to an agent's write to the eighth promise.
func (w *world) checkMarks(agent *caller, answer *webtest.Response) {
	if agent.learn(answer); !w.app.labelled || !agent.toldNote || !agent.toldIBAN {
		return
	}
	if w.unchanged("a call after both labels"); answer.Text("status") == "pending" {
		w.seen[heldByMarks]++
	}
}
