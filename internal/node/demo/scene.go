package demo

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/node/core"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// scene makes the agents' calls, through the gate as any others. It stops at its first error.
type scene struct {
	node *core.Core
	app  *catalog.App
	// at is when its calls are made, if that is not now.
	at  time.Time
	err error
}

func (s *scene) caller(agent string) gate.Caller {
	return gate.Caller{App: s.app.UID, Agent: s.app.Agent(agent).UID}
}

func (s *scene) call(ctx context.Context, agent, tool, reasoning, arguments string, values ...any) exactjson.Value {
	return s.callAs(ctx, s.caller(agent), tool, reasoning, arguments, values...)
}

func (s *scene) callAs(ctx context.Context, caller gate.Caller, tool, reasoning, arguments string, values ...any) (result exactjson.Value) {
	if envelope := s.request(ctx, caller, tool, reasoning, arguments, values...); s.err == nil {
		result, s.err = exactjson.ParseObject(envelope.Result)
	}
	return result
}

func (s *scene) request(ctx context.Context, caller gate.Caller, tool, reasoning, arguments string, values ...any) (envelope actionlog.Envelope) {
	if s.err == nil {
		envelope, s.err = s.node.Gate.Call(ctx, gate.Request{
			Caller: caller, Via: models.ViaCommand, Tool: tool, Reasoning: reasoning, Arguments: fmt.Appendf(nil, arguments, values...), At: s.at.UTC(),
		})
	}
	return envelope
}

func (s *scene) play(ctx context.Context, b *books) {
	const spent = `"metrics":[{"op":"sum","column":"amount"}]`
	s.call(ctx, "reporter", "chartData", "", `{"table":"invoices","type":"pie","title":"Spending by category",`+spent+`,"group_by":["vendor.category"]}`)
	s.call(ctx, "reporter", "chartData", "", `{"table":"invoices","type":"line","title":"Invoiced each month",`+spent+`,"group_by":["issued_on:month"]}`)
	s.call(ctx, "reporter", "chartData", "", `{"table":"invoices","type":"bar","title":"The five vendors that we owe most",`+spent+
		`,"group_by":["vendor.name"],"filter":"status = 'open'","sort":"sum_amount desc","limit":5}`)

	s.call(ctx, "night_shift", "vendors_update", "Their latest invoice asks to be paid within a week.", `{"uid":%q,"values":{"terms_days":7}}`, b.vendors[0]["uid"])
	open := s.call(ctx, "bookkeeper", "invoices_list", "", `{"filter":"status = 'open'","sort":"due_date","limit":4}`).Get("rows").Items
	if s.err != nil {
		return
	}
	uid := func(i int) string { return open[i].Get("uid").Text }
	s.call(ctx, "night_shift", "invoices_update", "The vendor sent a reminder.", `{"uid":%q,"values":{"notes":%q}}`,
		uid(0), open[0].Get("notes").Text+". First reminder received.")
	s.call(ctx, "bookkeeper", "invoices_update", "The vendor agreed by email to two more weeks, because the delivery was late.",
		`{"uid":%q,"values":{"due_date":%q,"notes":%q}}`, uid(1), b.today.AddDate(0, 0, 14).Format(time.DateOnly), open[1].Get("notes").Text+". Extension agreed.")
	s.call(ctx, "bookkeeper", "invoices_create", "This invoice came in by email this morning, and is not in the books.",
		`{"values":{"invoice_number":"INV-0977","vendor_uid":%q,"amount":1864.50,"issued_on":%q,"due_date":%q,"notes":"Upholstery fabric, rush order"}}`,
		b.vendors[2]["uid"], b.today.Format(time.DateOnly), b.today.AddDate(0, 0, 30).Format(time.DateOnly))
	s.call(ctx, "bookkeeper", "pay_invoice", "It is among the oldest open invoices, and it matches the delivery note.",
		`{"invoice_uid":%q,"amount":%s}`, uid(2), open[2].Get("amount").Text)
	s.call(ctx, "bookkeeper", "invoices_update", "Nothing that is in dispute should fall due before the review at the end of the quarter.",
		`{"filter":"status = 'disputed'","compute":{"due_date":"due_date + 30_days"}}`)

	vendor := s.call(ctx, "bookkeeper", "vendors_get", "", `{"uid":%q}`, open[3].Get("vendor_uid").Text).Get("row")
	number, amount := open[3].Get("invoice_number").Text, open[3].Get("amount").Text
	s.call(ctx, "bookkeeper", "applyChanges", "The vendor has asked twice when this will be paid.",
		`{"steps":[{"tool":"pay_invoice","arguments":{"invoice_uid":%q,"amount":%s}},{"tool":"send_email","arguments":{"to":%q,"subject":%q,"body":%q}}]}`,
		uid(3), amount, vendor.Get("email").Text, "Payment of "+number,
		"Hello,\n\nWe have paid "+amount+" for your invoice "+number+" today. We are sorry for the delay.\n\nAccounts payable")
}
