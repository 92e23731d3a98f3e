package toolbox

import (
	"slices"

	"remit/internal/access/policy"
)

// VisibleInput is the tool's input without the columns that are hidden from someone other than its holder, such as
// the person who edits a held call.
func (t *Tool) VisibleInput(viewer *policy.Access) *Schema {
	if t.Table == nil {
		return t.Input
	}
	return t.Input.within(viewer.View(t.Table))
}

func (s *Schema) within(view *policy.View) *Schema {
	visible := *s
	if s.Items != nil {
		visible.Items = s.Items.within(view)
	}
	visible.Properties = slices.DeleteFunc(slices.Clone(s.Properties), func(p *Schema) bool { return s.Row && (view == nil || !view.Sees(p.Column.ID)) })
	for i, property := range visible.Properties {
		visible.Properties[i] = property.within(view)
	}
	return &visible
}
