// Package arguments fuzzes what an agent may send to its tools.
package arguments

import (
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"testing"

	"remit/internal/node/core"
	"remit/internal/platform/exactjson"
	"remit/web/webtest"
)

func TestMain(m *testing.M) { webtest.Main(m) }

// The agent's messages are held and then cancelled, so none leaves.
const file = `
app: books
timezone: Europe/Berlin
tables:
  vendors:
    columns: {name: {type: text, required: true, unique: true}, iban: text}
  bills:
    columns:
      title: {type: text, index: true}
      copies: integer
      amount: decimal
      paid: boolean
      due: date
      seen: timestamp
      state: {type: enum, values: [open, shut], default: open}
      extra: json
      vendor_uid: {type: reference, table: vendors}
roles:
  clerk:
    grants: ["vendors:*", "bills:*", "tools:*", charts:share]
    rows: {vendors: "name != 'secret'"}
    redact: {vendors: [iban]}
  decider: {grants: [approvals:decide]}
agents:
  clerk: {roles: [clerk], auto_approve: true}
members:
  ann@example.com: {roles: [decider]}
`

const (
	vendor = `00000000-0000-7000-8000-000000000001`
	bill   = `00000000-0000-7000-8000-000000000002`

	reset = `DELETE FROM app_books.tasks; DELETE FROM app_books.bills; DELETE FROM app_books.vendors;
		INSERT INTO app_books.vendors (uid, name, iban) VALUES ('` + vendor + `', 'Acme', 'HIDDEN'), (DEFAULT, 'secret', 'HIDDEN');
		INSERT INTO app_books.bills (uid, title, copies, amount, paid, due, seen, extra, vendor_uid)
		VALUES ('` + bill + `', 'Ink', 2, 9.50, false, '2026-01-31', '2026-01-02T03:04:05Z', '{"a": 1}', '` + vendor + `')`
	everyRow = `SELECT string_agg(r, ' ' ORDER BY r) FROM (
		SELECT t::text FROM app_books.tasks t UNION ALL SELECT b::text FROM app_books.bills b UNION ALL SELECT v::text FROM app_books.vendors v) every (r)`
)

// calls are sound, so that one change to each reaches as deep as it can.
var calls = [][2]string{
	{"bills_list", `{"filter":"amount * 2 > 1 AND (title ILIKE '%k' OR due < today - 2_days)","sort":"vendor.name desc, seen","fields":["title","vendor.name"],"limit":5,"cursor":null}`},
	{"bills_get", `{"uid":"` + bill + `"}`},
	{"bills_create", `{"values":{"title":"Pens","copies":1,"amount":1.5,"paid":true,"due":"2026-02-01","seen":"2026-02-01T10:00:00+02:00","state":"shut","extra":{"k":[1]},"vendor_uid":"` + vendor + `"}}`},
	{"vendors_create", `{"rows":[{"name":"One"},{"name":"Two"}]}`},
	{"bills_update", `{"filter":"copies / 2 IN (1, 2) AND seen < now + 3_hours","values":{"amount":"7","extra":null}}`},
	{"bills_update", `{"uids":["` + bill + `"],"values":{"title":"Toner"}}`},
	{"vendors_delete", `{"uid":"` + vendor + `","deleteStrategy":"cascade"}`},
	{"aggregateRecords", `{"table":"bills","metrics":[{"op":"sum","column":"amount"},{"op":"count"}],"group_by":["vendor.name","seen:month"],"filter":"paid = false","timezone":"Asia/Tokyo","sort":"count desc","limit":3}`},
	{"summarize", `{"table":"bills","filter":"extra IS NOT NULL"}`},
	{"chartData", `{"table":"bills","type":"bar","title":"Due","metrics":[{"op":"avg","column":"copies"}],"group_by":["due:week"]}`},
	{"applyChanges", `{"steps":[{"tool":"vendors_create","as":"v","arguments":{"values":{"name":"New"}}},{"tool":"bills_update","arguments":{"uid":"` + bill + `","values":{"vendor_uid":"$v","copies":3}}},{"tool":"deleteRecord","arguments":{"table":"vendors","uid":"` + vendor + `"}}]}`},
	{"findCapability", `{"query":"add a bill","limit":2}`},
	{"query_collection", `{"collection":"vendors","filter":"name LIKE 'A%'","sort":"name"}`},
	{"update_records", `{"collection":"bills","filter":"vendor.name = 'Acme'","set":{"state":"shut","due":"2026-03-01"}}`},
	{"create_task", `{"title":"Pay","description":"Soon","assignee":"ann@example.com","due_date":"2026-03-01"}`},
	{"notify_user", `{"user_id":"ann@example.com","title":"Look","body":"Here","link":"/bills/` + bill + `"}`},
	{"ask_human", `{"user_id":"ann@example.com","question":"Which?","options":["this","that"],"timeout":"24h"}`},
	{"send_email", `{"to":"Bo <bo@example.com>","cc":"cy@example.com","from":"us@example.com","subject":"Hi","body":"Text"}`},
	{"send_slack", `{"channel":"#wins","text":"Hi","blocks":[{"type":"section","text":{"type":"mrkdwn","text":"Hi"}}],"thread_ts":"1.2"}`},
	{"send_sms", `{"to":"+15550100123","body":"Hi"}`},
	{"call_external", `{"method":"POST","url":"https://ledger.example/in?a=1","headers":{"X-A":"b"},"body":{"a":1}}`},
	{"draft_for_approval", `{"underlying":"send_email","owner":"ann@example.com","payload":{"to":"bo@example.com","subject":"Hi","body":"Text"},"reasoning":"Why"}`},
}

// oddities are JSON at the edges of what a type, a parser or PostgreSQL takes.
var oddities = []string{
	`null`, `true`, `[]`, `{}`, `[null]`, `[[]]`, `{"":null}`, `{"\u0000":"\u0000"}`, `""`, `" "`, `"\u0000"`, `"\ud800"`, `"\\"`, `"'"`, `"%"`, `"."`, `"$v.x"`, `"{{ x }}"`,
	`-1`, `0`, `0.5`, `9223372036854775808`, `1e999999`, `1e-999999`, `"NaN"`, `"0000-01-01"`, `"9999-12-31T23:59:60-23:59"`, `"0001-01-01T00:00:00+14:00"`, `"99999999999h"`,
	`"uid"`, `"extra"`, `"paid"`, `"iban"`, `"vendor.iban"`, `"Local"`, `"copies / 0 = 1"`, `"copies * 9223372036854775807 > 0"`, `"title LIKE '\\'"`,
	`"due + 99999999999_days > today"`, `"seen - 2000000_days < now"`, `"extra = 'x'"`, `"` + strings.Repeat("é", 5000) + `"`,
}

// replace returns v with its nth value, counted depth first, exchanged for raw JSON, and how far n has been counted down.
func replace(v exactjson.Value, n int, raw string) (exactjson.Value, int) {
	if n == 0 {
		return exactjson.Value{Kind: exactjson.Number, Key: v.Key, Text: raw}, -1 // a number's text is written as it is
	}
	n--
	for i := range v.Items {
		v.Items[i], n = replace(v.Items[i], n, raw)
	}
	return v, n
}

// FuzzArguments puts an oddity, or any text, in one place of a sound call. Remit must not fail or show what is hidden,
// and rows may change only by a call that ran and is in the journal.
func FuzzArguments(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for call := range calls {
		for range 12 {
			f.Add(uint8(call), uint8(random.Uint32()), uint8(random.IntN(len(oddities))), "")
		}
		f.Add(uint8(call), uint8(1), uint8(len(oddities)), "amount - 1.5 <= copies OR NOT (due IS NULL AND title IN ('a', 'b'))")
		f.Add(uint8(call), uint8(0), uint8(len(oddities)+1), calls[call][1])
	}
	// While it fuzzes, f itself must not be written to.
	started := webtest.New(f, func(c *core.Config) { c.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil)) })
	started.Apply(file)
	started.Member("books", "ann@example.com")
	agent, admin := started.Agent("books", "clerk"), started.Admin("books")
	agent.Call("create_task", `{"title":"Make the table"}`).Want(http.StatusOK)
	for _, call := range calls {
		started.Exec(reset)
		if answer := agent.Call(call[0], call[1]); answer.Status > http.StatusAccepted {
			f.Fatalf("%s is not sound: %s", call[0], answer.Body)
		}
	}
	started.Exec(reset)

	f.Fuzz(func(t *testing.T, call, place, oddity uint8, text string) {
		site := *started
		site.T = t
		agent, admin := agent.On(&site), admin.On(&site)
		tool, sound := calls[int(call)%len(calls)][0], calls[int(call)%len(calls)][1]
		raw := text
		if n := int(oddity); n < len(oddities) {
			raw = oddities[n]
		} else if n%2 == len(oddities)%2 {
			raw = exactjson.Text(text).String()
		}
		arguments, err := exactjson.Parse([]byte(sound))
		site.Must(err)
		for n := int(place); n >= 0; {
			arguments, n = replace(arguments, n, raw)
		}

		before := site.Value(everyRow)
		answer := agent.Call(tool, arguments.String())
		if answer.Status >= 500 || (strings.Contains(answer.Body, "HIDDEN") && !strings.Contains(text, "HIDDEN")) {
			t.Errorf("%s %.500s answered %.500s", tool, arguments, answer.Body)
		}
		if site.Value(everyRow) != before {
			if answer.Status != http.StatusOK || site.Value("SELECT count(*) FROM remit.journal WHERE action_uid = $1", answer.UID()) == "0" {
				t.Errorf("%s %.500s changed rows, and answered %.500s", tool, arguments, answer.Body)
			}
			site.Exec(reset)
		}
		if answer.UID() != "" {
			admin.Action(answer.UID()).Want(http.StatusOK)
		}
		if draft := answer.Text("result.draft_uid"); draft != "" {
			admin.Decide("skip", draft, "").Want(http.StatusOK)
		} else if answer.Status == http.StatusAccepted {
			agent.Do(http.MethodDelete, "/agent/actions/"+answer.UID(), "").Want(http.StatusOK)
		}
	})
}
