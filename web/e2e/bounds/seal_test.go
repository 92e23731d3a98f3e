package bounds

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/web/webtest"
)

func (d depot) verify(anchors ...actionlog.Head) actionlog.Verdict {
	d.T.Helper()
	verdict, err := d.Chain.Verify(d.T.Context(), anchors...)
	d.Must(err)
	return verdict
}

// seals is a table with a row for each.
const seals = `(SELECT position + n - 1 AS position, action_uid, status
	FROM remit.seal_groups, unnest(action_uids, statuses) WITH ORDINALITY s (action_uid, status, n)) seals`

// alone makes a call whose seal is a group of its own.
func (d depot) alone(n int) string {
	d.holds()
	uid := d.note(n, "a").UID()
	d.holds()
	return uid
}

func TestTamperingFailsAtThatEntry(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	d.note(1, "a")
	target := d.alone(2)
	d.alone(4)
	d.note(3, "a")
	d.free.Call("nothing", "{}").Want(404)
	anchor := d.verify().Head
	at := d.Value("SELECT position FROM "+seals+" WHERE action_uid = $1", target)
	d.Exec("CREATE SCHEMA saved; CREATE TABLE saved.actions AS TABLE remit.actions; CREATE TABLE saved.seals AS TABLE remit.seal_groups; CREATE TABLE saved.journal AS TABLE remit.journal")

	changes := map[string]string{
		"DELETE FROM remit.actions WHERE uid = @uid":                                                                   "the entry has been removed",
		"DELETE FROM remit.actions WHERE uid = @uid; DELETE FROM remit.seal_groups WHERE position = @at":               "it has been removed",
		"DELETE FROM remit.journal WHERE action_uid = @uid":                                                            "rows have been changed",
		"UPDATE remit.journal SET before = after WHERE action_uid = @uid":                                              "rows have been changed",
		"UPDATE remit.seal_groups SET sealed_at = now() WHERE position = @at":                                          "changed or moved",
		"UPDATE remit.actions SET status = 'pending' WHERE uid = @uid":                                                 "status or result",
		"UPDATE remit.actions SET uid = gen_random_uuid() WHERE uid = @uid":                                            "the entry has been removed",
		"UPDATE remit.actions SET pruned_at = now(), arguments = '{\"uid\": 1}' WHERE uid = @uid":                      "arguments",
		"UPDATE remit.actions SET result = '' WHERE uid = @uid; INSERT INTO remit.unsealed (action_uid) VALUES (@uid)": "status or result",
		`UPDATE remit.seal_groups SET position = -1 WHERE position = @at; UPDATE remit.seal_groups SET position = @at WHERE position = @at + 1;
			UPDATE remit.seal_groups SET position = @at + 1 WHERE position = -1`: "changed or moved",
		`UPDATE remit.actions SET pruned_at = now(), arguments = '{}', result = '', fingerprint = NULL WHERE uid = @uid;
			DELETE FROM remit.journal WHERE action_uid = @uid`: "no pruning on record",
	}
	// Every column is sealed, those of later migrations too, but for the kind, which follows from the tool.
	others := map[string]string{
		"text": "'x'", "uuid": "gen_random_uuid()", "integer": "77", "timestamp with time zone": "now()", "bytea": "'x'",
		"error": `'{"code": "x"}'`, "preview": "'{}'", "recipients": `'["x"]'`, "bindings": "'[{}]'", "named": "'[]'", "ruling": "'{}'",
		"scope": `'{"x": "1"}'`, "used": "'{}'", "marks": `'{"untrusted prompt": "00000000-0000-0000-0000-000000000000"}'`,
	}
	for column := range strings.SplitSeq(d.Value("SELECT string_agg(column_name || ':' || data_type, ',') FROM information_schema.columns WHERE table_schema = 'remit' AND table_name = 'actions' AND column_name NOT IN ('uid', 'kind')"), ",") {
		name, kind, _ := strings.Cut(column, ":")
		changes["UPDATE remit.actions SET "+name+" = "+others[name]+others[kind]+" WHERE uid = @uid"] = "been changed"
	}
	for change, why := range changes {
		d.Exec(strings.NewReplacer("@uid", "'"+target+"'", "@at", at).Replace(change))
		if breaks := d.verify().Breaks; len(breaks) == 0 || fmt.Sprint(breaks[0].Position) != at || !strings.Contains(breaks[0].What, why) {
			t.Errorf("%s\nwant seal %s: %s; got %v", change, at, why, breaks)
		}
		d.Exec(`DELETE FROM remit.actions; DELETE FROM remit.seal_groups; DELETE FROM remit.journal;
			INSERT INTO remit.actions TABLE saved.actions; INSERT INTO remit.seal_groups TABLE saved.seals;
			INSERT INTO remit.journal OVERRIDING SYSTEM VALUE TABLE saved.journal; DELETE FROM remit.unsealed`)
	}
	if verdict := d.verify(anchor); len(verdict.Breaks) > 0 {
		t.Fatalf("the log was not put back: %v", verdict.Breaks)
	}

	// An honest change does not make good an earlier one.
	d.Exec("UPDATE remit.actions SET result = '{}' WHERE uid = $1", target)
	d.admin.Decide("undo", target, "{}").Want(200)
	if breaks := d.verify().Breaks; len(breaks) != 1 || breaks[0].Action.String() != target {
		t.Errorf("after an undo: %v", breaks)
	}
}

func TestACutOffTailFailsAgainstAnAnchor(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	early := d.verify().Head
	last := d.alone(1)
	anchor := d.verify(early).Head
	d.Exec("DELETE FROM remit.seal_groups WHERE $1 = ANY(action_uids)", last)
	if breaks := d.verify().Breaks; len(breaks) != 1 || !strings.Contains(breaks[0].String(), last+": it is settled but has no seal") {
		t.Errorf("without its seal: %v", breaks)
	}
	d.Exec("DELETE FROM remit.actions WHERE uid = $1", last)
	if alone, anchored := d.verify(early).Breaks, d.verify(early, anchor).Breaks; len(alone) > 0 || len(anchored) != 1 || !strings.Contains(anchored[0].What, "cut off") {
		t.Errorf("alone %v, anchored %v", alone, anchored)
	}
	d.note(2, "the chain grows again")
	if breaks := d.verify(anchor).Breaks; len(breaks) != 1 || !strings.Contains(breaks[0].What, "the anchor has another hash") {
		t.Errorf("regrown: %v", breaks)
	}

	page := d.SignIn("admin@example.com").Get("/settings/history")
	page.Press("Verify").Want(200, "The log holds", d.verify().Head.String())
	d.Exec("INSERT INTO remit.unsealed (action_uid) VALUES ($1)", last)
	page.Press("Verify").Want(200, last+": it was removed while it waited")
	page.Press("Verify", "anchor", anchor.String()).Want(200, "not as it was sealed").Lacks("The log holds")
	page.Press("Verify", "anchor", "12:ab").Want(422).Marks("anchor")
}

func TestNoCallWaitsForTheChainAndTwoNodesMakeOne(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	clients, undone := []*webtest.Client{d.free, d.free.On(d.Node())}, d.note(100, "a").UID()
	d.holds()
	stuck, err := d.DB.Pool.Begin(t.Context())
	d.Must(err)
	_, err = stuck.Exec(t.Context(), "LOCK TABLE remit.seal_groups IN EXCLUSIVE MODE")
	d.Must(err)
	sealed := d.Value("SELECT count(*) FROM remit.seal_groups")
	d.free.Call("bills_list", "{}").Want(200)
	d.note(1, "a")
	d.admin.Decide("undo", undone, "{}").Want(200)
	d.WantValue(sealed, "SELECT count(*) FROM remit.seal_groups")
	d.Must(stuck.Rollback(t.Context()))

	var racing sync.WaitGroup
	for i, client := range append(clients, clients...) {
		racing.Go(func() {
			for n := range 25 {
				uid := client.Call("bills_update", `{"uid": %q, "values": {"notes": "b"}}`, bill(1+i*25+n)).UID()
				if err := client.Site.Chain.Extend(t.Context()); err != nil {
					t.Error(err)
				}
				client.Call("revertChanges", `{"action_uid": %q}`, uid)
			}
		})
	}
	racing.Wait()
	d.AwaitValue("0", "SELECT count(*) FROM remit.unsealed")
	if verdict := d.verify(); len(verdict.Breaks) > 0 || fmt.Sprint(verdict.Entries) != d.Value("SELECT count(*) FROM "+webtest.Entries) {
		t.Errorf("%+v", verdict)
	}
	d.WantValue("executed,undone", "SELECT string_agg(status, ',' ORDER BY position) FROM "+seals+" WHERE action_uid = $1", undone)
}

// The export is checked here as the docs say that anyone can, with none of the product's code.
func TestAnExportCanBeCheckedOnItsOwn(t *testing.T) {
	t.Parallel()
	d := open(t, "")
	undone := d.note(1, "<größe> & \"quotes\"").UID()
	d.holds()
	d.admin.Decide("undo", undone, "{}").Want(200)
	held := d.Agent("depot", "careful").Call("bills_delete", `{"uid": %q}`, bill(2)).Want(202).UID()
	var out bytes.Buffer
	d.Must(d.Chain.Export(t.Context(), &out))

	lines, previous := strings.Split(strings.TrimSpace(out.String()), "\n"), ""
	for _, text := range lines[:len(lines)-1] {
		var line map[string]json.RawMessage
		d.Must(json.Unmarshal([]byte(text), &line))
		field := func(name string) string { return strings.Trim(string(line[name]), `"`) }
		for _, part := range []string{"entry", "payload", "outcome"} {
			if line[part] != nil && fmt.Sprintf("%x", sha256.Sum256(line[part])) != field(part+"_hash") {
				t.Errorf("the %s does not match its hash: %s", part, text)
			}
		}
		for name := range strings.FieldsSeq("position action_uid sealed_at status undone_by_uid entry_hash payload_hash outcome_hash replaces") {
			previous += "," + field(name)
		}
		if previous = fmt.Sprintf("%x", sha256.Sum256([]byte(previous))); previous != field("hash") {
			t.Fatalf("the chain breaks at %s", text)
		}
	}
	if last := lines[len(lines)-1]; !strings.HasSuffix(d.verify().Head.String(), ":"+previous) || !strings.HasPrefix(last, `{"action_uid":"`+held+`","status":"pending"`) || !strings.Contains(out.String(), "<größe>") {
		t.Errorf("the export ends with %s and %s", previous, last)
	}
}

func TestAPrunedLogStillVerifiesAndKeepsNoRowData(t *testing.T) {
	t.Parallel()
	d := open(t, reacting)
	careful := d.Agent("depot", "careful").With("Remit-Reasoning", "MARKER")
	old := d.note(1, "urgent MARKER").UID()
	d.AwaitValue("completed", "SELECT max(status) FROM remit.runs")
	d.free.Call("bills_update", `{"uid": %q, "values": {"MARKER": 1}}`, bill(1)).Want(422)
	d.free.Call("notify_user", `{"user_id": "admin@example.com", "title": "MARKER"}`).Want(200)
	edited := careful.Call("bills_update", `{"uid": %q, "values": {"notes": "MARKER"}}`, bill(2)).Want(202).UID()
	d.admin.Decide("approve", edited, fmt.Sprintf(`{"note": "MARKER", "arguments": {"uid": %q, "values": {"notes": "MARKER 2"}}}`, bill(2))).Want(200)
	waiting := careful.Call("bills_delete", `{"uid": %q}`, bill(3)).Want(202).UID()
	reverted, cutoff := d.note(4, "a").UID(), time.Now()
	undo := d.admin.Decide("undo", reverted, "{}").Want(200).UID()
	anchor := d.verify().Head

	d.Must(d.Retention.Sweep(t.Context()))
	d.WantValue("0", "SELECT count(pruned_at) FROM "+webtest.Entries)
	pruned, err := d.Retention.Prune(t.Context(), audit.Actor{}, cutoff)
	if verdict := d.verify(anchor); err != nil || pruned != 6 || verdict.Pruned != pruned || len(verdict.Breaks) > 0 {
		t.Fatalf("pruned %d: %v %+v", pruned, err, verdict)
	}
	for table := range strings.FieldsSeq(d.Value("SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'remit'")) {
		d.WantValue("NULL", "SELECT max(t::text) FROM remit."+table+" t WHERE t::text LIKE '%MARKER%' AND t::text NOT LIKE '%"+waiting+"%'")
	}
	d.admin.Action(old).Want(200, `"pruned":true`, `"undoable":false`, `"tool":"bills_update"`, `"arguments":null`)
	d.admin.Decide("undo", old, "{}").Want(409, "pruned")
	d.admin.Decide("approve", waiting, "{}").Want(200)
	d.admin.Decide("undo", undo, "{}").Want(200) // which changes the status of a pruned entry
	d.rewind(time.Time{}, true).Want(200, "pruned from the log")
	d.holds()

	browser := d.SignIn("admin@example.com")
	browser.Get("/autopilot/actions/"+edited).Want(200, "were pruned", "by admin@example.com").Lacks("Undo this")
	page := browser.Get("/settings/history").Want(200, "on disk").Holds("retention", "forever").Press("Save", "retention", "1h").Want(422).Marks("retention")
	page.Press("Save", "retention", "400d").Want(200).Holds("retention", "400d")
	browser.Get("/autopilot/log").Want(200, "set the retention of payloads to 400d", "prune the payloads")
}

func TestPruningRefillsNoBudgetAndDestroysNoEvidence(t *testing.T) {
	t.Parallel()
	d := open(t, "    budgets: [{sum: bills.amount, max: 10, per: month}]\n")
	d.free.Call("bills_update", `{"uid": %q, "values": {"amount": 110}}`, bill(1)).Want(200)
	changed := d.free.Call("bills_list", "{}").Want(200).UID()
	d.holds()
	d.Exec(`UPDATE remit.reads SET arguments = '{"limit":1}' WHERE uid = $1`, changed)
	if pruned, err := d.Retention.Prune(t.Context(), audit.Actor{}, time.Now()); pruned != 0 || err != nil || len(d.verify().Breaks) != 1 {
		t.Errorf("pruned %d: %v", pruned, err)
	}
	d.free.Call("bills_update", `{"uid": %q, "values": {"amount": 111}}`, bill(1)).Want(202)
}
