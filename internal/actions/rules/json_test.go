package rules_test

import (
	"testing"

	"remit/internal/node/nodetest"
)

func TestARuleReadsJSONAndMatchesWhatItCannotRead(t *testing.T) {
	t.Parallel()
	b := nodetest.Idle(t).Books(t, controller, `tables: {payments: {columns: {meta: json}}}`,
		`rules: {odd: {table: payments, when: "new.meta.fee > 100 OR 'urgent' IN new.meta.tags", approvers: [controller]}}`)
	for meta, want := range map[string]string{
		`{"fee": 100, "tags": ["calm", 1]}`: "executed", `{}`: "executed", `null`: "executed",
		`{"fee": 101}`: "pending", `{"fee": "101"}`: "pending", `{"tags": ["urgent"]}`: "pending",
		`{"fee": "1e9"}`: "pending", `{"fee": [500]}`: "pending", `{"tags": "urgent"}`: "pending",
	} {
		b.Trusted.Call("payments_create", `{"values": {"meta": %s}}`, meta).Want(want)
	}
}
