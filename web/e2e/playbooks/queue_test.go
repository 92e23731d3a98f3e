package playbooks

import (
	"testing"
)

func TestAChangeThatCannotBeJudgedHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	w := start(t, "")
	w.Exec(`
		CREATE TABLE public.makers (id integer PRIMARY KEY, name text);
		CREATE TABLE public.parts (id integer PRIMARY KEY, maker_id integer REFERENCES public.makers);
		INSERT INTO public.makers VALUES (1, 'Acme')`)
	w.Apply(`
app: shop
tables: {makers: {attach: public.makers}, parts: {attach: public.parts}, notes: {columns: {text: text}}}
roles: {clerk: {grants: ["makers:*", "parts:*", "notes:*", "tools:*"]}}
agents: {helper: {roles: [clerk]}}
playbooks:
  parts:
    agent: helper
    trigger: {type: data_change, collection: parts, where: "new.maker.name = 'Acme'"}
    steps: [{tool: query_collection, collection: notes}]
  notes:
    agent: helper
    trigger: {type: data_change, collection: notes}
    steps: [{tool: query_collection, collection: notes}]
`)
	w.Exec(`
		ALTER TABLE public.makers RENAME name TO title;
		INSERT INTO public.parts VALUES (1, 1);
		INSERT INTO app_shop.notes (text) VALUES ('after')`)
	w.settled("completed")
	w.WantValue("notes", "SELECT playbook FROM remit.runs")
	w.WantValue("parts", "SELECT playbook FROM remit.playbook_states WHERE problem LIKE 'A change could not be judged%'")
}
