package attached

import (
	"fmt"
	"strings"
	"testing"

	"remit/internal/platform/exactjson"
	"remit/web/webtest"
)

const thingsSQL = `
	CREATE EXTENSION citext;
	CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
	CREATE COLLATION counting (provider = icu, locale = 'und-u-kn-true');
	CREATE TYPE priority AS ENUM ('low', 'medium', 'high');
	CREATE DOMAIN span AS interval;
	CREATE TABLE things (id serial PRIMARY KEY, name text, note text, email citext, priority priority, took span, starts time, zoned timetz, address inet,
		code char(3), token uuid, seats int4range, word text COLLATE blind, version text COLLATE counting, price money, score float8, ends date, at timestamptz);
	INSERT INTO things (name, email, priority, took, starts, zoned, address, code, token, seats, word, version, price, score, ends, at) VALUES
		('a', 'Ann@Example.com', 'high', '10 days', '10:00', '10:00+05', '10.0.0.1', 'DE', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '[10,20)', 'Résumé', 'v10', 10, 'NaN', 'infinity', '0044-03-15 00:00+00 BC'),
		('b', 'bob@example.com', 'low', '2 hours', '09:00', '09:00+00', '9.0.0.1', 'FRA', NULL, '[9,10)', 'zebra', 'v9', 9, 1e300, '2020-03-01', '2020-03-01 00:00+00'),
		('c', 'ann@example.com', 'medium', '9 days', '23:00', '23:00+00', '10.0.0.0/8', 'DE', NULL, 'empty', 'resume', 'v2', 1000, '-Infinity', '0044-03-15 BC', 'infinity'),
		('d', 'Zed@example.com', 'low', '216 hours', NULL, NULL, NULL, NULL, NULL, NULL, 'Apple', NULL, NULL, 1, '12020-03-01', '-infinity'),
		('e', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)`

func joined(rows exactjson.Value, key string) string {
	var texts []string
	for _, row := range rows.Items {
		texts = append(texts, row.Get(key).Text)
	}
	return strings.Join(texts, "")
}

func TestFiltersAndRowLimitsGivePostgreSQLsAnswer(t *testing.T) {
	t.Parallel()
	s, agent := own(t, thingsSQL, "things")
	limited, uids := s.Agent("shop", "limited"), agent.Call("things_list", `{}`).Want(200).At("result.rows").Items
	for filter, want := range map[string]string{
		"email = 'ann@example.com'": "ac", "email IN ('ANN@example.com', 'x')": "ac", "email != 'ann@example.com'": "bde", "email LIKE 'ann%'": "ac", "email > 'c'": "d",
		"priority >= 'medium'": "ac", "priority BETWEEN 'low' AND 'medium'": "bcd", "took > '9 days'": "a", "took = '9 days'": "cd", "took < 1_day": "b",
		"starts < '9:30'": "b", "starts = '9:00'": "b", "zoned < '08:00+00'": "a", "address > '9.255.0.0'": "ac", "code = 'DE '": "ac",
		"token = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'": "a", "seats = '[10,19]'": "a", "seats < '[10,11)'": "bc",
		"word = 'RESUME'": "ac", "word != 'RESUME'": "bde", "word LIKE 'z%'": "b", "version > 'v9'": "a", "word = version": "", "price > 9.5": "ac", "score > 5": "ab",
		"ends - today > 30": "ad", "ends = 'infinity'": "a", "ends < '0001-01-01'": "c", "ends + 1_day > today": "ad", "at = '0044-03-15T00:00:00Z BC'": "a", "at < today": "abd",
	} {
		if got := joined(agent.Call("things_list", `{"filter": %q}`, filter).Want(200).At("result.rows"), "name"); got != want {
			t.Errorf("%s gives %q, want %q", filter, got, want)
		}
		s.Apply(ownFile([]string{"things"}, fmt.Sprintf("things: %q", filter), ""))
		if got := joined(limited.Call("things_list", `{}`).Want(200).At("result.rows"), "name"); got != want {
			t.Errorf("the limit %s gives %q, want %q", filter, got, want)
		}
		limited.Call("things_update", `{"filter": "name != ''", "values": {"note": "n"}}`).Want(200, fmt.Sprintf(`"count":%d`, len(want)))
	}
	for limit, values := range map[string]string{
		"email != 'ann@example.com'": `"email": "ANN@example.com"`, "priority < 'medium'": `"priority": "high"`, "took < '3 days'": `"took": "10 days"`,
		"word != 'resume'": `"word": "RÉSUMÉ"`, "ends - today < 30": `"ends": "infinity"`,
	} {
		s.Apply(ownFile([]string{"things"}, fmt.Sprintf("things: %q", limit), ""))
		limited.Call("things_update", `{"uid": %q, "values": {%s}}`, uids[1].Get("uid").Text, values).Want(403, "outside")
	}
	for _, filter := range []string{"took > 'long'", "starts = '25:00'", "address = 'home'", "token = 'x'", "seats = 'many'", "ends = '0044-02-30 BC'"} {
		agent.Call("things_list", `{"filter": %q}`, filter).Want(422, "filter")
	}
}

func TestEachTypeSortsAndGroupsInItsOwnOrder(t *testing.T) {
	t.Parallel()
	s, agent := own(t, thingsSQL, "things")
	aggregate := func(question string, args ...any) *webtest.Response {
		return agent.Call("aggregateRecords", `{"table": "things", `+question+`}`, args...).Want(200)
	}
	for _, column := range strings.Fields("email priority took starts zoned address code token seats word version price score ends at") {
		for _, direction := range []string{"asc", "desc"} {
			got := ""
			for cursor := ""; ; {
				page := agent.Call("things_list", `{"limit": 1, "sort": "%s %s", "cursor": %q}`, column, direction, cursor).Want(200)
				if got, cursor = got+joined(page.At("result.rows"), "name"), page.Text("result.next_cursor"); cursor == "" {
					break
				}
			}
			s.expect("SELECT string_agg(name, '' ORDER BY "+column+" "+direction+" NULLS LAST, id) FROM things", got)
		}
		s.expect("SELECT string_agg(n::text, '' ORDER BY v) FROM (SELECT "+column+" v, count(*) n FROM things GROUP BY 1) g",
			joined(aggregate(`"group_by": [%q]`, column).At("result.rows"), "count"))
		s.expect("SELECT count(DISTINCT "+column+") FROM things",
			aggregate(`"metrics": [{"op": "count_distinct", "column": %q}]`, column).Text("result.rows.0.count_distinct_"+column))
	}
	for column, want := range map[string]string{
		"priority": "low high", "took": "02:00:00 10 days", "address": "9.0.0.1 10.0.0.1", "version": "v2 v10", "word": "Apple zebra", "seats": "empty [10,20)",
		"email": "Ann@Example.com Zed@example.com", "ends": "0044-03-15 BC infinity",
	} {
		row := aggregate(`"metrics": [{"op": "min", "column": %q}, {"op": "max", "column": %[1]q}]`, column).At("result.rows.0")
		webtest.Same(t, row.Get("min_"+column).Text+" "+row.Get("max_"+column).Text, want)
	}
	aggregate(`"filter": "name = 'e'", "metrics": [{"op": "max", "column": "took"}]`).Want(200, `"max_took":null`)
	aggregate(`"group_by": ["ends:month", "at:year"]`).Want(200, `"0044-03-01 BC"`)
	agent.Call("summarize", `{"table": "things"}`).Want(200, `"min":"low","max":"high"`, `"max":"10 days"`)
	s.Admin("shop")
	s.SignIn("admin@example.com").Get("/apps/shop/tables/things").Want(200, "infinity")
}

func TestEndlessAndAncientDatesAreWrittenBack(t *testing.T) {
	t.Parallel()
	s, agent := own(t, thingsSQL, "things")
	before, empty := s.value(contents("things")), s.uid(agent, "things", "name = 'e'")
	for _, row := range agent.Call("things_list", `{"filter": "name < 'e'"}`).Want(200, `"at":"0044-03-15T00:00:00Z BC"`).At("result.rows").Items {
		copied := agent.Call("things_update", `{"uid": %q, "values": {"ends": %s, "at": %s}}`, empty, row.Get("ends"), row.Get("at")).Want(200)
		s.expect("SELECT (ends, at) FROM things WHERE name = 'e'", s.value("SELECT (ends, at) FROM things WHERE name = '"+row.Get("name").Text+"'"))
		undo(agent, copied).Want(200)
		undo(agent, agent.Call("things_delete", `{"uid": %s}`, row.Get("uid")).Want(200)).Want(200)
	}
	s.expect(contents("things"), before)

	// A browser would send a date picker with such a value back empty.
	s.Admin("shop")
	s.SignIn("admin@example.com").Get("/apps/shop/tables/things/rows/"+s.uid(agent, "things", "name = 'a'")).
		Holds("values.ends", "infinity", "values.at", "0044-03-15T00:00:00Z BC").Lacks(`type="date`).
		Press("Save", "values.ends", "-infinity", "values.note", "n").Want(200)
	s.expect("SELECT (ends, at = '0044-03-15 00:00+00 BC', score) FROM things WHERE note = 'n'", "(-infinity,t,NaN)")
}

func TestPlaybooksCompareAsFiltersDo(t *testing.T) {
	t.Parallel()
	s, agent := own(t, thingsSQL, "things")
	s.Apply(strings.Replace(ownFile([]string{"things"}, "", `
playbooks:
  mark:
    agent: free
    trigger: {type: data_change, collection: things, where: "changed('code') AND new.priority >= 'medium' AND new.email = 'ANN@example.com' AND new.took > '9 days' AND new.ends > today"}
    steps:
      - {tool: update_records, collection: things, filter: "uid = {{ trigger.record.uid }}", set: {note: marked}}
`), `"things:*"`, `"things:*", "tools:update_records"`, 1))
	agent.Call("things_update", `{"filter": "name != ''", "values": {"code": "X"}}`).Want(200)
	webtest.Eventually(t, "the mark", func() bool { return s.value("SELECT string_agg(name, '') FROM things WHERE note = 'marked'") == "a" })
}

func TestRemitsOwnEnumsAndDatesKeepTheirOrder(t *testing.T) {
	t.Parallel()
	site := webtest.New(t)
	site.Apply(`{app: a, tables: {jobs: {columns: {name: text, size: {type: enum, values: [low, medium, high]}, due: date, at: timestamp, cost: decimal}}},
		roles: {r: {grants: ["jobs:*"]}, small: {grants: ["jobs:*"], rows: {jobs: "size <= 'medium'"}}},
		agents: {g: {roles: [r], auto_approve: true}, h: {roles: [small], auto_approve: true}}}`)
	site.Exec(`INSERT INTO app_a.jobs (name, size, due, at, cost) VALUES ('c', 'high', 'infinity', 'infinity', 'NaN'),
		('a', 'low', '-infinity', '0044-03-15 BC', '-Infinity'), ('b', 'medium', '0044-03-15 BC', '12020-01-01', 'Infinity')`)
	agent, limited := site.Agent("a", "g"), site.Agent("a", "h")
	for _, sort := range []string{"size", "due", "at", "cost"} {
		got := ""
		for _, row := range pageThrough(agent, "jobs", sort) {
			parsed, _ := exactjson.Parse([]byte(row))
			got += parsed.Get("name").Text
		}
		webtest.Same(t, sort+" "+got, sort+" abc")
	}
	agent.Call("aggregateRecords", `{"table": "jobs", "metrics": [{"op": "max", "column": "size"}]}`).Want(200, `"max_size":"high"`)
	webtest.Same(t, joined(limited.Call("jobs_list", `{"sort": "name"}`).At("result.rows"), "name"), "ab")
	limited.Call("jobs_update", `{"filter": "name = 'a'", "values": {"size": "high"}}`).Want(403)
	undo(limited, limited.Call("jobs_update", `{"filter": "name = 'a'", "values": {"size": "medium", "at": "infinity"}}`).Want(200)).Want(200)
	limited.Call("jobs_list", `{}`).Want(200, `"at":"0044-03-15T00:00:00Z BC"`)
}
