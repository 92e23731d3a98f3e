package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	"remit/models"
)

// historyDays is how long the agents have been at work.
const historyDays = 30

// month plays the days before today: real calls and real decisions, each dated when it would have been made.
type month struct {
	*scene
	*books
	admin *models.Person
	// open are the unpaid invoices that the clerks may touch, the longest due first.
	open []record
}

func (s *scene) playHistory(ctx context.Context, b *books, admin *models.Person) {
	m := month{scene: s, books: b, admin: admin}
	for _, invoice := range b.invoices {
		amount, _ := strconv.ParseFloat(invoice["amount"], 64) // it is only compared
		if invoice["status"] == "open" && amount < 10000 && invoice["issued_on"] < b.today.AddDate(0, 0, -historyDays).Format(time.DateOnly) {
			m.open = append(m.open, invoice)
		}
	}
	slices.SortStableFunc(m.open, func(a, b record) int { return strings.Compare(a["due_date"], b["due_date"]) })
	for ago := historyDays; ago > 0 && s.err == nil; ago-- {
		m.day(ctx, ago)
	}
	s.at = time.Time{}
}

func (m *month) day(ctx context.Context, ago int) {
	m.at = time.Date(m.today.Year(), m.today.Month(), m.today.Day()-ago, 2, 0, 0, 0, m.today.Location())
	date := m.at.Format("2 January")
	for range 1 + m.random.IntN(2) {
		invoice := m.any()
		m.pass(20)
		m.call(ctx, "night_shift", "invoices_update", "The nightly check against the bank statement found no payment.",
			`{"uid":%q,"values":{"notes":%q}}`, invoice["uid"], invoice["notes"]+". Checked on "+date)
	}
	m.at = m.at.Add(6 * time.Hour)
	for range 1 + m.random.IntN(3) {
		m.pass(30)
		m.call(ctx, "reporter", "aggregateRecords", "", `{"table":"invoices","metrics":[{"op":"sum","column":"amount"}],"group_by":["status"]}`)
	}

	// Nearly all of these are approved as they are, so Remit suggests that they run unattended.
	invoice := m.any()
	due := `{"uid":%q,"values":{"due_date":%q}}`
	later := func(days int) string {
		was, _ := time.Parse(time.DateOnly, invoice["due_date"]) // bill wrote it
		return was.AddDate(0, 0, days).Format(time.DateOnly)
	}
	extension := m.ask(ctx, "invoices_update", "The vendor agreed to a later date.", due, invoice["uid"], later(historyDays+1-ago))
	switch ago {
	case 19:
		extension.Arguments, extension.Note = fmt.Appendf(nil, due, invoice["uid"], later(-1)), "They asked for it a day earlier, not later."
		m.decide(ctx, m.node.Gate.Approve, extension)
	case 8:
		extension.Note = "Nothing was agreed in writing."
		m.decide(ctx, m.node.Gate.Skip, extension)
	default:
		m.decide(ctx, m.node.Gate.Approve, extension)
	}

	switch ago % 6 {
	case 0:
		m.decide(ctx, m.node.Gate.Approve, m.ask(ctx, "pay_invoice", "It is overdue, and matches the delivery note.", `{"invoice_uid":%q,"amount":%s}`, m.last()["uid"], m.last()["amount"]))
		m.open = m.open[:len(m.open)-1]
	case 2:
		m.refused(ctx, "bookkeeper", "vendors_update", `{"uid":%q,"values":{"iban":"DE00 0000 0000 1234 5678 00"}}`, invoice["vendor_uid"])
	case 3:
		duplicate := m.ask(ctx, "invoices_delete", "It looks like a duplicate.", `{"uid":%q}`, m.any()["uid"])
		duplicate.Note = "These were two deliveries."
		m.decide(ctx, m.node.Gate.Skip, duplicate)
	case 5:
		m.refused(ctx, "night_shift", "pay_invoice", `{"invoice_uid":%q,"amount":%s}`, invoice["uid"], invoice["amount"])
	}
}

func (m *month) any() record  { return m.open[m.random.IntN(len(m.open))] }
func (m *month) last() record { return m.open[len(m.open)-1] }

// pass lets up to some minutes go by.
func (m *month) pass(minutes int) {
	m.at = m.at.Add(time.Duration(1+m.random.IntN(60*minutes)) * time.Second)
}

// ask has the bookkeeper make a call that is held, and returns the admin's decision on it, yet to be made.
func (m *month) ask(ctx context.Context, tool, reasoning, arguments string, values ...any) gate.Decision {
	m.pass(60)
	held := m.request(ctx, m.caller("bookkeeper"), tool, reasoning, arguments, values...)
	m.pass(90)
	return gate.Decision{Person: m.admin, Action: held.ActionUID, Revision: 1, At: m.at.UTC()}
}

func (m *month) decide(ctx context.Context, by func(context.Context, gate.Decision) (actionlog.Envelope, error), decision gate.Decision) {
	if m.err != nil {
		return
	}
	envelope, err := by(ctx, decision)
	if m.err = err; envelope.Error != nil {
		m.err = envelope.Error
	}
}

// refused makes a call that is beyond its agent's roles.
func (m *month) refused(ctx context.Context, agent, tool, arguments string, values ...any) {
	if m.err != nil {
		return
	}
	m.pass(60)
	if m.call(ctx, agent, tool, "", arguments, values...); m.err == nil {
		m.err = errors.New(agent + " was not refused " + tool)
	} else if fault.Is(m.err, fault.Invalid) || fault.Is(m.err, fault.NotFound) {
		m.err = nil
	}
}
