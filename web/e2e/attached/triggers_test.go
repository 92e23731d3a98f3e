package attached

import (
	"fmt"
	"net/http"
	"testing"

	"remit/web/webtest"
)

// payer is a team's table of payments, pmt, with triggers of a test's choosing.
type payer struct {
	*shop
	free, held, admin *webtest.Client
}

// newPayer takes the bodies of a BEFORE and an AFTER trigger on pmt. Of its tables only payouts is not attached.
func newPayer(t *testing.T, before, after, options string) payer {
	t.Helper()
	s := bareShop(t)
	s.sql(`CREATE TABLE vend (iban text, price integer); INSERT INTO vend VALUES ('DE-GOOD', 100);
		CREATE FUNCTION price() RETURNS integer LANGUAGE sql AS 'SELECT price FROM shop.vend';
		CREATE TABLE pmt (id serial PRIMARY KEY, status text, amount integer, note text, fee integer DEFAULT 0, at timestamptz, version integer DEFAULT 1);
		INSERT INTO pmt (status, amount, at) VALUES ('open', 107, '2020-01-01');
		CREATE TABLE outbox (id serial PRIMARY KEY, line text); CREATE TABLE payouts (amount integer); CREATE SEQUENCE numbers;
		CREATE FUNCTION early() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + before + ` RETURN NEW; END $$;
		CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + after + ` RETURN NULL; END $$;
		CREATE TRIGGER early BEFORE INSERT OR UPDATE ON pmt FOR EACH ROW EXECUTE FUNCTION early();
		CREATE TRIGGER late AFTER INSERT OR UPDATE ON pmt FOR EACH ROW EXECUTE FUNCTION late()`)
	s.grantAll()
	s.Apply(`{app: pay, tables: {pmt: {attach: shop.pmt` + options + `}, outbox: {attach: shop.outbox}}, roles: {r: {grants: ["pmt:*", "outbox:*"]}},
		agents: {free: {roles: [r], auto_approve: true}, held: {roles: [r]}}}`)
	return payer{s, s.Agent("pay", "free"), s.Agent("pay", "held"), s.Admin("pay")}
}

const (
	newPayment  = `{"values": {"status": "new"}}`
	markPaid    = `{"filter": "status = 'open'", "values": {"status": "paid"}}`
	onlyDefault = "IF NEW.amount IS NOT NULL THEN RETURN NEW; END IF; NEW.amount := 0;"
	touches     = "NEW.at := clock_timestamp(); NEW.version := coalesce(OLD.version, 0) + 1;"
)

func TestAnApprovalRestsOnWhatTheDatabaseComputes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, setup string }{
		"a subquery":           {before: "NEW.note := (SELECT iban FROM shop.vend);"},
		"select into":          {before: "SELECT 2 * price INTO NEW.amount FROM shop.vend;"},
		"a function":           {before: "NEW.amount := shop.price();"},
		"a default":            {setup: "ALTER TABLE pmt ALTER fee SET DEFAULT price()"},
		"a time from terms":    {before: "NEW.at := clock_timestamp() + shop.price() * interval '1 day';"},
		"beside a random word": {before: "NEW.note := shop.price() || ' ref ' || gen_random_uuid();"},
		"beside the time":      {after: "INSERT INTO shop.outbox (line) VALUES ('pay ' || shop.price() || ' at ' || clock_timestamp());"},
		"rows beyond":          {after: "INSERT INTO shop.payouts SELECT generate_series(1, shop.price() / 100);"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPayer(t, c.before, c.after, "")
			p.sql(c.setup)
			held := p.held.Call("pmt_create", newPayment).Want(202).UID()
			p.sql("UPDATE vend SET iban = 'XX-EVIL', price = 99000")
			p.admin.Decide("approve", held, "").Want(409, "stale")
			p.sql("UPDATE vend SET iban = 'XX-WORSE', price = 500")
			p.admin.Decide("approve", held, `{"revision": 2, "arguments": {"values": {"status": "edited"}}}`).Want(409, "stale")
			p.expect("SELECT ((SELECT count(*) FROM pmt), (SELECT count(*) FROM outbox), (SELECT count(*) FROM payouts))", "(1,0,0)")
			p.admin.Decide("approve", held, `{"revision": 3}`).Want(200)
		})
	}
}

func TestAnApprovalRestsOnAColumnThatATriggerOnlyDefaults(t *testing.T) {
	t.Parallel()
	p := newPayer(t, touches+onlyDefault, "", "")
	update, removal := p.held.Call("pmt_update", markPaid).Want(202), p.held.Call("pmt_delete", `{"uid": %q}`, p.uid(p.free, "pmt", "amount = 107")).Want(202)
	p.sql("UPDATE pmt SET amount = 70000")
	p.admin.Decide("approve", update.UID(), "").Want(409, "stale")
	p.admin.Decide("approve", removal.UID(), "").Want(409, "stale")
	p.expect("SELECT (status, amount) FROM pmt", "(open,70000)")
}

func TestWhatVariesEachTimeIsApprovedAtOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, after, options string }{
		"a clock and a counter": {before: touches},
		"a uuid":                {before: "NEW.note := gen_random_uuid();"},
		"a hash":                {before: "NEW.note := md5(random()::text);"},
		"base64":                {before: "NEW.note := encode(sha256(random()::text::bytea), 'base64');"},
		"a serial number":       {before: "NEW.note := 'INV-' || nextval('shop.numbers');"},
		"a time ahead":          {before: "NEW.note := now() + interval '30 days';"},
		"a volatile column":     {before: "NEW := jsonb_populate_record(NEW, jsonb_build_object('note', txid_current()));", options: ", volatile: [note]"},
		"an audit trail": {before: "NEW.at := now();", after: `INSERT INTO shop.payouts VALUES (1);
			INSERT INTO shop.outbox (line) VALUES (jsonb_build_object('row', to_jsonb(NEW), 'at', now(), 'id', gen_random_uuid()));`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPayer(t, c.before, c.after, c.options)
			create, update := p.held.Call("pmt_create", newPayment).Want(202), p.held.Call("pmt_update", markPaid).Want(202)
			if name != "a time ahead" { // whose old value is no mark of the last write
				p.sql("UPDATE pmt SET status = status")
			}
			p.admin.Decide("approve", create.UID(), "").Want(200)
			p.admin.Decide("approve", update.UID(), "").Want(200)
			p.expect("SELECT string_agg(status, ' ' ORDER BY id) FROM pmt", "paid new")
		})
	}
}

func TestRowsThatATriggerAddsElsewhereAreOnTheCard(t *testing.T) {
	t.Parallel()
	p := newPayer(t, "", "INSERT INTO shop.payouts VALUES (NEW.amount);", "")
	held := p.held.Call("pmt_update", markPaid).Want(202).UID()
	p.SignIn("admin@example.com").Get("/autopilot/actions/"+held).Want(200, "adds 1 row to shop.payouts", "An undo leaves").Lacks("cannot be undone")
	undo(p.free, p.free.Call("pmt_update", markPaid).Want(200)).Want(200)
	p.expect("SELECT status FROM pmt", "open")
}

func TestUndoingACreateKeepsAnEditOfAColumnThatATriggerSets(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ before, column, value string }{
		"a number": {touches + onlyDefault, "amount", "555"},
		"a time":   {"IF NEW.at IS NOT NULL THEN RETURN NEW; END IF; NEW.at := now();", "at", "2021-05-05T00:00:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPayer(t, c.before, "", "")
			var created [3]*webtest.Response
			for i := range created {
				created[i] = p.free.Call("pmt_create", `{"values": {"status": "new%d"}}`, i).Want(200)
			}
			edit := func(row *webtest.Response) string {
				held := p.held.Call("pmt_update", `{"uid": %q, "values": {%q: %q}}`, row.Text("result.row.uid"), c.column, c.value).Want(202)
				p.admin.Decide("approve", held.UID(), "").Want(200)
				return held.UID()
			}
			p.sql(fmt.Sprintf("UPDATE pmt SET %s = '%s' WHERE status = 'new0'", c.column, c.value))
			edit(created[1])
			p.admin.Decide("undo", edit(created[2]), "").Want(200)
			for _, edited := range created[:2] {
				p.admin.Decide("undo", edited.UID(), "").Want(409, "has since been changed in", c.column)
			}
			for _, dry := range []bool{true, false} {
				report := p.admin.Do(http.MethodPost, "/api/apps/pay/agents/free/rewind", fmt.Sprintf(`{"since": "2020-01-01T00:00:00Z", "dry_run": %t}`, dry))
				webtest.Same(t, len(report.Want(200).At("conflicts").Items), 2)
			}
			p.expect("SELECT string_agg(status, ' ' ORDER BY id) FROM pmt", "open new0 new1")
		})
	}
}
