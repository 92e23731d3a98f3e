package playbook

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/models"
)

// triggerView is the table of a playbook's trigger, or nil if there is none that its agent may read.
func triggerView(access *policy.Access) *policy.View {
	if table := access.App.Table(access.Playbook.Trigger.Collection); table != nil && access.View(table).Readable() {
		return access.View(table)
	}
	return nil
}

func parsed(text string) exactjson.Value {
	value, _ := exactjson.Parse([]byte(text)) // Remit wrote it, or nothing
	return value
}

// rootScope holds the names that every step of a run has.
func rootScope(access *policy.Access, playbook *catalog.Playbook, run *models.Run, org outbound.Providers) scope {
	cause, trigger := run.Cause, map[string]value{}
	if view := triggerView(access); view != nil {
		trigger["record"] = value{parsed(cause.Record), &shape{row: view}}
		if playbook.Trigger.Type == catalog.DataChange {
			trigger["old"] = value{parsed(cause.Old), &shape{row: view}}
		}
	}
	if playbook.Trigger.Type == catalog.Webhook {
		trigger["body"] = value{Value: parsed(cause.Body)}
	}
	trigger["user"] = object(map[string]value{"email": words(cause.Email), "uid": words(fmt.Sprint(run.PersonUID)), "id": words(fmt.Sprint(run.PersonUID))})
	if user := trigger["user"]; run.PersonUID == nil {
		trigger["user"] = value{shape: user.shape}
	}
	s := scope{access: access, names: map[string]value{
		"trigger": object(trigger), "org": object(map[string]value{"name": words(org.OrgName), "domain": words(org.OrgDomain)}),
	}}
	return s.because(cause.Text).ledBy(trigger["record"])
}

// because adds to agent.reasoning.
func (s scope) because(text string) scope {
	reasoning := strings.TrimSpace(s.names["agent"].Get("reasoning").Text + " " + text)
	return s.with("agent", object(map[string]value{"name": words(s.access.Agent.Name), "reasoning": words(reasoning)}))
}

// ledBy names in agent.reasoning a row that led here.
func (s scope) ledBy(row value) scope {
	if row.shape == nil || row.row == nil || !row.Given() {
		return s
	}
	var parts []string
	for _, column := range catalog.LabellingBy(row.row.Columns).Naming {
		parts = append(parts, row.Get(column.Name).Text)
	}
	name := cmp.Or(fault.Shorten(strings.TrimSpace(strings.Join(parts, " ")), 80), row.Get("uid").Text)
	return s.because("It is about the " + strings.TrimSpace(row.row.Table.Noun()+" "+name) + ".")
}

// withResult names what a step gave: by its as, and by its number if it stands in no loop.
func (s scope) withResult(step *catalog.Step, position int, outermost bool, result value) scope {
	if outermost {
		s = s.with("step"+strconv.Itoa(position+1), result)
	}
	if step.As != "" {
		s = s.with(step.As, result)
	}
	return s
}

// list evaluates what a loop goes over, and gives the shape of its items.
func (s scope) list(source string) (list exactjson.Value, item *shape, err error) {
	v, err := s.expression(source)
	if err == nil && ((v.kind() != expr.Null && v.items == nil) || (v.Given() && v.Kind != exactjson.Array)) {
		err = fault.New(fault.Invalid, "must be a list, such as {{ found.rows }}")
	}
	if v.shape != nil && v.items != nil {
		item = *v.items
	}
	return v.Value, item, err
}

// changeScope holds the names of a data_change trigger's where. A column on its own is that of the row as it now is.
func changeScope(view *policy.View, before, after exactjson.Value) scope {
	row, latest := &shape{row: view}, after
	if !after.Given() {
		latest = before
	}
	s, changed := scope{access: view.Access, names: map[string]value{}}, map[string]value{}
	for _, column := range view.Columns {
		differs := before.Get(column.Name).String() != after.Get(column.Name).String()
		changed[column.Name] = value{exactjson.Boolean(differs), plain(catalog.TypeBoolean)}
		s.names[column.Name] = value{latest.Get(column.Name), &shape{column: column}}
	}
	s.names["old"], s.names["new"], s.names[expr.Changed] = value{before, row}, value{after, row}, object(changed)
	return s
}

// rowJSON is a row's visible columns, or null for no row.
func rowJSON(view *policy.View, row catalog.Row) (out exactjson.Value) {
	for _, column := range view.Columns {
		if row != nil {
			out = out.With(column.Name, parsed(string(column.Type.AppendJSON(nil, row[column.ID]))))
		}
	}
	return out
}

// cellsJSON is rowJSON for cells in the order of the view's columns.
func cellsJSON(view *policy.View, cells []catalog.Cell) exactjson.Value {
	return rowJSON(view, catalog.RowOf(view.Columns, cells))
}

// reading lets a scope follow references, to the rows that the agent may get.
func (s scope) reading(ctx context.Context, session tables.Session) scope {
	s.now = session.Now
	s.fetch = func(target *policy.View, uid string) (exactjson.Value, error) {
		found, err := session.Fetch(ctx, target, target.Rows(catalog.Get), tables.FieldsOf(target.Columns...), uid)
		if err != nil {
			return exactjson.Value{}, database.Explain(err) // so that a lost connection is not taken for a fault in the step
		} else if len(found) == 0 {
			return exactjson.Value{}, nil
		}
		return cellsJSON(target, found[0]), nil
	}
	return s
}
