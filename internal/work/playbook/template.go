package playbook

import (
	"maps"
	"slices"

	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// rendered returns the value of a name that stands for a template.
func (s scope) rendered(name string) (value, error) {
	id := name
	if name == "rendered_template" || name == "rendered_blocks" {
		if id = s.template; id == "" {
			return value{}, fault.New(fault.Invalid, "%s needs a template_id, on the step or on the playbook", name)
		}
	}
	template := s.access.App.Template(id)
	switch {
	case template == nil && id == name:
		return value{}, unknown(name, " here", slices.Sorted(maps.Keys(s.names)))
	case template == nil:
		return value{}, fault.New(fault.Invalid, "there is no template %s", fault.Quote(id))
	case slices.Contains(s.rendering, id) || len(s.rendering) == 4:
		return value{}, fault.New(fault.Invalid, "the template %s holds itself, or templates nest more than 4 deep", id)
	}
	s.rendering = append(slices.Clone(s.rendering), id)
	out, err := s.fill(exactjson.Text(template.Text), name == "rendered_blocks")
	if err != nil {
		return value{}, fault.New(fault.Invalid, "in the template %s: %v", id, err)
	}
	if name == "rendered_blocks" {
		return value{Value: out}, nil
	}
	return words(out.Text), nil
}

// fill renders a template. Blocks are parsed first, so that no value can change their structure.
func (s scope) fill(template exactjson.Value, blocks bool) (out exactjson.Value, err error) {
	if blocks {
		if template, err = exactjson.Parse([]byte(template.Text)); err != nil {
			return out, err
		}
		if inner := template.Get("blocks"); inner.Given() {
			template = inner
		}
	}
	out = template
	if template.Kind == exactjson.String {
		pieces, err := expr.Split(template.Text)
		if err != nil {
			return out, err
		}
		out.Text, err = s.join(pieces, func(text string) string { return text })
		return out, err
	}
	out.Items = slices.Clone(template.Items)
	for i := 0; i < len(out.Items) && err == nil; i++ {
		out.Items[i], err = s.fill(out.Items[i], false)
	}
	return out, err
}

const maxText = 1 << 20

// join writes pieces as text. What a value puts in is never read again.
func (s scope) join(pieces []expr.Piece, escape func(string) string) (text string, err error) {
	for _, piece := range pieces {
		if piece.Expr != nil {
			v, err := s.evaluate(piece.Expr)
			if err != nil {
				return "", err
			}
			piece.Text = escape(expr.Words(v.Value))
		}
		text += piece.Text
		if len(text) > maxText {
			return "", fault.New(fault.TooLarge, "the text passes the limit of 1 MiB")
		}
	}
	return text, nil
}
