package bounds

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"remit/internal/data/journal"
	"remit/web/webtest"
)

func TestAnEffectPastItsBytesIsRefused(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	d.Exec("UPDATE app_depot.bills SET notes = repeat('x', 1 << 20) WHERE number IN (SELECT 'B-' || generate_series(1, 17))")
	update := `{"uids": %s, "values": {"amount": 1}}`
	for _, agent := range []*webtest.Client{d.free, d.Agent("depot", "careful")} {
		agent.Call("bills_update", update, bills(1, 17)).Want(413, "32 MiB")
		agent.Call("applyChanges", steps(step("bills_update", update, bills(1, 9)), step("bills_update", update, bills(10, 8)))).Want(413, "32 MiB")
	}
	d.WantValue("0", "SELECT count(*) FROM app_depot.bills WHERE amount = 1")
	d.WantValue("4", "SELECT count(*) FROM remit.actions WHERE status = 'refused'")
	d.free.Call("bills_update", update, bills(17, 2)).Want(200)
}

func TestAStoredActionTooLargeToLoadIsUndoneByAnAdmin(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	target := d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 1}}`, bills(1, 21)).Want(200).UID()
	column := fmt.Sprint(d.App("depot").Table("bills").Column("notes").ID)
	d.Exec("UPDATE remit.journal SET before = before || wide, after = after || wide FROM jsonb_build_object($1::text, repeat('x', 1 << 20)) wide", column)
	d.free.Call("revertChanges", `{"action_uid": %q}`, target).Want(413, "only an admin")
	d.admin.Action(target).Want(200, "next_cursor")
	d.admin.Decide("undo", target, "{}").Want(200, `"count":21`)
	d.WantValue("100", "SELECT count(*) FROM app_depot.bills WHERE amount = 100")
}

func TestAHeldCallWhoseRowsHaveOutgrownTheLimitFails(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	held := d.Agent("depot", "careful").Call("bills_update", `{"uid": %q, "values": {"amount": 1}}`, bill(1)).Want(202).UID()
	d.Exec("UPDATE app_depot.bills SET notes = repeat('x', 17 << 20) WHERE uid = $1", bill(1))
	d.admin.Decide("approve", held, "{}").Want(409, "32 MiB")
	d.WantValue("100", "SELECT amount FROM app_depot.bills WHERE uid = $1", bill(1))
}

// The parts that are streamed must come out as encoding/json writes them whole.
func TestLongPartsAreSealedAndExportedAsShortOnesAre(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	const awkward = "é€😀\u2028<&>\"\\\n\x01\"preview\":\"\""
	d.Exec("UPDATE app_depot.bills SET notes = $1", awkward)
	d.Exec("UPDATE app_depot.bills SET notes = repeat($1, 50000) WHERE number IN ('B-1', 'B-3', 'B-4')", awkward)
	d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 1}}`, bills(1, 5)).Want(200)
	d.free.Call("bills_delete", `{"uid": %q}`, bill(4)).Want(200)
	d.free.Call("bills_update", `{"uids": %s, "values": {"amount": 1}}`, bills(10, 40)).Want(200)
	careful := d.Agent("depot", "careful")
	d.admin.Decide("skip", careful.Call("bills_update", `{"uid": %q, "values": {"amount": 2}}`, bill(1)).Want(202).UID(), "{}").Want(200)
	careful.Call("bills_update", `{"uids": %s, "values": {"amount": 3}}`, bills(10, 90)).Want(202)

	var export bytes.Buffer
	d.Must(d.Chain.Export(t.Context(), &export))
	compared := 0
	for text := range bytes.Lines(export.Bytes()) {
		var line struct {
			Action  string          `json:"action_uid"`
			Hash    string          `json:"payload_hash"`
			Payload json.RawMessage `json:"payload"`
		}
		var parts struct{ Preview, Writes json.RawMessage }
		d.Must(json.Unmarshal(text, &line))
		d.Must(json.Unmarshal(line.Payload, &parts))
		if sum := sha256.Sum256(line.Payload); line.Hash != "" {
			webtest.Same(t, hex.EncodeToString(sum[:]), line.Hash)
		}
		same := func(got json.RawMessage, whole any) {
			var want bytes.Buffer
			encoder := json.NewEncoder(&want)
			encoder.SetEscapeHTML(false)
			if d.Must(encoder.Encode(whole)); string(got) != strings.TrimSpace(want.String()) {
				t.Errorf("%s: exported %.200s, want %.200s", line.Action, got, &want)
			}
			compared++
		}
		action, err := d.Log.Get(t.Context(), line.Action)
		d.Must(err)
		writes, err := journal.Writes(t.Context(), d.DB.Pool, action.UID)
		if d.Must(err); len(writes) > 0 {
			same(parts.Writes, writes)
		}
		if preview := d.Value("SELECT coalesce(preview::text, '') FROM remit.actions WHERE uid = $1", line.Action); preview != "" {
			same(parts.Preview, preview)
		}
	}
	webtest.Same(t, compared, 5)
	d.holds()
}

func TestAnEntryThatCannotBeReadHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	bad := d.note(1, "a").UID()
	d.holds()
	d.Exec("UPDATE remit.journal SET after = '[]'; INSERT INTO remit.unsealed (action_uid) SELECT action_uid FROM remit.journal")
	good := d.note(2, "b").UID()
	if err := d.Chain.Extend(t.Context()); err == nil || !strings.Contains(err.Error(), bad) {
		t.Errorf("sealing returned %v", err)
	}
	d.WantValue("1", "SELECT count(*) FROM "+seals+" WHERE action_uid = $1", good)
	d.WantValue(bad, "SELECT action_uid FROM remit.unsealed")
}

func TestAChangeTooLargeToJudgeIsSetAside(t *testing.T) {
	t.Parallel()
	d := open(t, `playbooks:
  flag:
    agent: watcher
    trigger: {type: data_change, collection: bills, on: [update]}
    steps: [{tool: flags_create, values: {name: "{{ trigger.record.number }}"}}]
`)
	d.Exec("UPDATE app_depot.bills SET notes = repeat('x', 33 << 20) WHERE number = 'B-1'; UPDATE app_depot.bills SET notes = repeat('x', 1 << 20) WHERE number IN ('B-2', 'B-3', 'B-4')")
	d.AwaitValue("B-2 B-3 B-4", "SELECT coalesce(string_agg(name, ' ' ORDER BY name), '') FROM app_depot.flags")
	d.AwaitValue("1", "SELECT count(*) FROM remit.runs WHERE status = 'failed' AND message LIKE '%32 MiB%'")
	d.WantValue("0", "SELECT count(*) FROM remit.events")
}

func TestALongRateLimitHoldsAcrossNodesAndRestarts(t *testing.T) {
	t.Parallel()
	d := open(t, "    rate_limit: 3/day\n")
	clients := []*webtest.Client{d.free, d.free.On(d.Node())}
	webtest.AtOnce(10, func(i int) *webtest.Response {
		return clients[i%2].Call("bills_update", `{"uid": %q, "values": {"amount": 1}}`, bill(i+1))
	})
	d.WantValue("3", "SELECT count(*) FROM app_depot.bills WHERE amount = 1")
	restarted := d.free.On(d.Node())
	restarted.Call("bills_list", "{}").Want(429, "3/day", "wait 28")

	d.Exec("UPDATE remit.rate_limits SET refilled_at = refilled_at - interval '8 hours'")
	restarted.Call("bills_list", "{}").Want(200)
	d.free.Call("bills_list", "{}").Want(429)
}

func TestWideRowsAreReadWholeOrRefused(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	d.Exec("UPDATE app_depot.bills SET notes = repeat('é', 40000) || 'end' WHERE number = 'B-1'")
	webtest.Same(t, d.free.Call("bills_get", `{"uid": %q}`, bill(1)).Want(200).Text("result.row.notes"), strings.Repeat("é", 40000)+"end")

	d.Exec("UPDATE app_depot.bills SET notes = repeat('x', 49 << 20) WHERE number = 'B-2'")
	d.free.Call("bills_get", `{"uid": %q}`, bill(2)).Want(200, "next_offset")
	d.free.Call("pay", `{"bill_uid": %q, "amount": 1}`, bill(2)).Want(413, "48 MiB")
	d.WantValue("0", "SELECT count(*) FROM app_depot.transfers")
}

func TestAChangesetOfTooManyValuesIsRefused(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	many := `{"values": {"notes": [` + strings.Repeat("0,", 300_000) + `0]}}`
	d.free.Call("applyChanges", steps(step("bills_create", "%s", many))).Want(413, "300,000")
	d.free.Call("applyChanges", steps(step("bills_create", "%q", many))).Want(413, "300,000")
}

func TestAHeldActionTooLargeToLoadStillOpens(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	careful := d.Agent("depot", "careful")
	held := careful.Call("bills_update", `{"uid": %q, "values": {"amount": 1}}`, bill(1)).Want(202).UID()
	d.Exec("UPDATE remit.actions SET preview = jsonb_set(preview, '{effect,0,before,99}', to_jsonb(repeat('x', 41 << 20))) WHERE uid = $1", held)
	careful.Call("awaitApproval", `{"action_uid": %q, "wait": 0}`, held).Want(202)
	d.admin.Action(held).Want(200, "pass the limit")
	d.admin.Decide("approve", held, "{}").Want(409, "stale")
	d.WantValue("100", "SELECT amount FROM app_depot.bills WHERE uid = $1", bill(1))
}
