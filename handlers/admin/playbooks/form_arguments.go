package playbooks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
	views "remit/views/admin"
	"remit/views/ui"
)

// emptied is how the form writes null in a row, since an empty input leaves its column alone.
const emptied = "{{ null }}"

// place is a value somewhere in a step's arguments. Putting null there removes it.
type place struct {
	get func() exactjson.Value
	put func(exactjson.Value)
}

func argumentsOf(step *catalog.Step) place {
	return place{
		get: step.ParsedArguments,
		put: func(v exactjson.Value) { step.Arguments = v.String() },
	}
}

func (p place) member(key string) place {
	return place{get: func() exactjson.Value { return p.get().Get(key) }, put: func(v exactjson.Value) {
		if v.Given() {
			p.put(p.get().With(key, v))
		} else {
			p.put(p.get().Without(key))
		}
	}}
}

// item is one of a list, or the one that would come after its last.
func (p place) item(i int) place {
	return place{get: func() exactjson.Value { return p.get().At(strconv.Itoa(i)) }, put: func(v exactjson.Value) {
		items := slices.Clone(p.get().Items)
		p.put(exactjson.Value{Kind: exactjson.Array, Items: slices.Replace(items, i, min(i+1, len(items)), v)})
	}}
}

func closedObject(s *toolbox.Schema) bool { return s != nil && s.Type == "object" && !s.Open }

// members draws an object: what its schema names, and anything else that it holds, so that this can be taken out.
func (d *drawing) members(form *views.StepForm, object *toolbox.Schema, at place, path, prefix string) {
	held, properties := at.get(), slices.Clone(object.Properties)
	for _, member := range held.Items {
		if object.Property(member.Key) == nil {
			properties = append(properties, &toolbox.Schema{Name: member.Key})
		}
	}
	for _, s := range properties {
		within, name, label, value := at.member(s.Name), path+"."+s.Name, prefix+catalog.Words(s.Name), held.Get(s.Name)
		switch {
		case closedObject(s) && (!value.Given() || value.Kind == exactjson.Object):
			form.Problem = cmp.Or(form.Problem, d.form.Errors[name])
			if label += ": "; s.Name == "payload" {
				label = prefix
			}
			d.members(form, s, within, name, label)
		case closedObject(s.Items) && (!value.Given() || value.Kind == exactjson.Array):
			for i := range len(value.Items) + 1 {
				part := views.StepForm{}
				d.members(&part, s.Items, within.item(i), name+"."+strconv.Itoa(i), label+" "+strconv.Itoa(i+1)+": ")
				if i < len(value.Items) || i == 0 && s.Required {
					form.Fields, form.More = append(form.Fields, part.Fields...), append(form.More, part.More...)
				} else {
					form.More = slices.Concat(form.More, part.Fields, part.More)
				}
			}
		default:
			if object.Row && held.Has(s.Name) && !value.Given() {
				value = exactjson.Text(emptied)
			}
			if field := d.argument(s, within, value, name, label); s.Required || value.Given() || s.Name == "filter" || object.Row && len(properties) <= 8 {
				form.Fields = append(form.Fields, field)
			} else {
				form.More = append(form.More, field)
			}
		}
	}
}

// argument draws one value. Any can be a template, so none gets a picker that would refuse one.
func (d *drawing) argument(s *toolbox.Schema, at place, value exactjson.Value, name, label string) ui.Field {
	kind, text, hint, choices := ui.Text, value.Text, s.Description, s.Enum
	switch {
	case listOfTexts(s):
		if kind, hint = ui.Lines, hint+" One on each line."; value.Kind == exactjson.Array {
			text = strings.Join(value.Strings(), "\n")
		}
	case s.Items != nil || s.Type == "object" || len(value.Items) > 0:
		if kind, hint = ui.Code, hint+" As JSON."; value.Kind == exactjson.Array || value.Kind == exactjson.Object {
			text = value.String()
		}
	case s.Type == "boolean":
		kind, choices = ui.Select, []string{"true", "false"}
	case len(s.Enum) > 0:
		kind = ui.Select
	case s.Long || s.Code:
		kind = ui.Lines
	case s.Name == "filter":
		kind = ui.Formula
	}
	field := d.add(kind, name, label, text, func(typed string) error {
		v, err := readArgument(s, value, typed)
		at.put(v)
		return err
	}).WithHint(strings.TrimSpace(hint))
	if kind == ui.Select {
		return d.optional(field, s.Name+strconv.Itoa(len(choices)), "", ui.Options(choices...))
	}
	return field
}

func listOfTexts(s *toolbox.Schema) bool {
	return s.Items != nil && s.Items.Type != "object" && s.Items.Type != ""
}

// readArgument makes a value of what was typed in place of old. What does not suit the tool is for its check to refuse.
func readArgument(s *toolbox.Schema, old exactjson.Value, typed string) (exactjson.Value, error) {
	template := strings.HasPrefix(typed, "{{") && strings.Count(typed, "{{") == 1 && strings.HasSuffix(typed, "}}")
	switch {
	case typed == "":
		return exactjson.Value{}, nil
	case listOfTexts(s) && (!template || old.Kind != exactjson.String && !strings.Contains(typed, "[*]")):
		list := exactjson.Texts(page.SplitList(typed, "\n"))
		for i, item := range list.Items {
			list.Items[i], _ = readArgument(s.Items, exactjson.Value{}, item.Text) // only an object or a list can fail
		}
		return list, nil
	case template || s.Type == "string" && len(old.Items) == 0:
		return exactjson.Text(typed), nil
	}
	value, err := exactjson.Parse([]byte(typed))
	if err != nil && s.Type != "object" && s.Items == nil {
		return exactjson.Text(typed), nil
	}
	return value, err
}

// tidied drops the objects of a list that the form has emptied and, if foreign is set, what the schema does not name.
func tidied(value exactjson.Value, s *toolbox.Schema, foreign bool) exactjson.Value {
	var kept []exactjson.Value
	switch {
	case closedObject(s) && value.Kind == exactjson.Object:
		for _, member := range value.Items {
			property := s.Property(member.Key)
			if property == nil && foreign {
				continue
			}
			if member = tidied(member, property, foreign); property == nil || !closedObject(property.Items) || member.Kind != exactjson.Array || len(member.Items) > 0 {
				kept = append(kept, member)
			}
		}
	case s != nil && closedObject(s.Items) && value.Kind == exactjson.Array:
		for _, item := range value.Items {
			if item = tidied(item, s.Items, foreign); item.Kind != exactjson.Object || len(item.Items) > 0 {
				kept = append(kept, item)
			}
		}
	default:
		return value
	}
	value.Items = kept
	return value
}
