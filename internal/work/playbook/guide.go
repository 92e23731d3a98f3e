package playbook

import (
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/tools/records"
)

// maxOffered bounds the values that are offered to one step.
const maxOffered = 60

// Offer is what a step's templates can use, as paths. Lists are those that a loop can go over.
type Offer struct{ Values, Lists []string }

// Guide is Playbook for an editor. It also says what each step can use, by the step's path, as far as it could be checked.
func (i Inspector) Guide(app *catalog.App, playbook *catalog.Playbook) (map[string]Offer, error) {
	offers := map[string]Offer{}
	return offers, i.check(app, playbook, offers)
}

func (s scope) offer() (o Offer) {
	var walk func(path string, is *shape, depth int)
	walk = func(path string, is *shape, depth int) {
		switch {
		case is != nil && is.items != nil:
			o.Lists = append(o.Lists, path)
		case is != nil && is.row != nil && len(is.fields) > 0:
			for _, name := range is.fields {
				o.Values = append(o.Values, path+"."+name)
			}
		case is != nil && is.row != nil:
			for _, column := range is.row.Columns {
				if depth == 0 || !column.Builtin() {
					o.Values = append(o.Values, path+"."+column.Name)
				}
			}
			for _, reference := range is.row.References() {
				if target := is.row.Target(reference); depth == 0 && target.May(catalog.Get) {
					walk(path+"."+reference.Thing(), &shape{row: target}, 1)
				}
			}
		case is != nil && is.members != nil:
			for _, name := range slices.Sorted(maps.Keys(is.members)) {
				if !slices.Contains([]string{"id", "old", "next_cursor", "rows_limited"}, name) {
					walk(path+"."+name, is.members[name], depth)
				}
			}
		default:
			o.Values = append(o.Values, path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.names)) {
		// A result that has a name of its own is offered once.
		if is := s.names[name].shape; !numbered.MatchString(name) || !s.aliased(name) {
			walk(name, is, 0)
		}
	}
	o.Values = append(o.Values[:min(len(o.Values), maxOffered)], "today", "now")
	return o
}

func (s scope) aliased(name string) bool {
	for other, v := range s.names {
		if other != name && v.shape == s.names[name].shape {
			return true
		}
	}
	return false
}

// InputOf describes a step's arguments. Unlike its tool's own schema, it knows the columns that update_records can set,
// and the message in a draft. It is nil if the agent holds no such tool.
func InputOf(access *policy.Access, tools *toolbox.Set, step *catalog.Step) *toolbox.Schema {
	tool, written := tools.Get(step.Tool), parsed(step.Arguments)
	if tool == nil {
		return nil
	}
	input := *tool.Input
	input.Properties = slices.Clone(input.Properties)
	for i, property := range input.Properties {
		switch {
		case tool.Name == catalog.UpdateRecords && property.Name == "set":
			input.Properties[i] = toolbox.Object()
			if table := access.App.Table(written.Get("collection").Text); table != nil {
				input.Properties[i] = records.RowSchema(access.View(table), "", "", false)
			}
		case tool.Name == catalog.DraftForApproval && property.Name == "payload":
			input.Properties[i] = toolbox.Object()
			if sender := tools.Get(written.Get("underlying").Text); sender != nil {
				input.Properties[i].Properties = slices.DeleteFunc(slices.Clone(sender.Input.Properties), func(p *toolbox.Schema) bool { return p.Name == "owner" })
			}
		default:
			continue
		}
		input.Properties[i].Name, input.Properties[i].Required = property.Name, true
	}
	return &input
}
