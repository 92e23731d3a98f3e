package gate

import (
	"slices"

	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
)

var errComputeHidden = fault.New(fault.Forbidden, "This would also read rows that are hidden from you.").At("compute")

// checkComputes refuses an edit whose compute would copy onto the card what its editor may not read. It reports whether
// one is in a table of which they read only some rows.
func (r *review) checkComputes(steps []toolbox.Step) (limited bool, err error) {
	for _, step := range steps {
		table := step.Table(r.app)
		if table == nil {
			continue
		}
		view := r.viewer.View(table)
		for _, member := range step.Arguments.Get("compute").Items {
			limited = limited || !view.ReadRows().All()
			parsed, err := expr.Parse(member.Text)
			if err != nil {
				return limited, toolbox.Blame("compute."+fault.Shorten(member.Key, 80), err)
			}
			var fields []policy.Field
			for _, path := range parsed.Paths() {
				field, _, err := view.Reach(path)
				if err != nil {
					return limited, toolbox.Blame("compute."+fault.Shorten(member.Key, 80), err)
				}
				fields = append(fields, field)
			}
			if view.LimitsFollowed(fields...) {
				return limited, errComputeHidden
			}
		}
	}
	return limited, nil
}

// probes reports whether a refusal of the edited call could tell its editor of a hidden row, by quoting or just by
// failing on one of its values. It cannot if the call addresses the very rows that are on the card.
func (e *edit) probes(c *call) bool {
	return e.computesLimited && (c.tool.Steps != nil || e.moved || chooser(e.before) != chooser(e.after))
}

// followsFromCard reports whether a formula names only the row's own columns, which its card shows.
func followsFromCard(formula string, view *policy.View) bool {
	parsed, err := expr.Parse(formula)
	return err == nil && !slices.ContainsFunc(parsed.Paths(), func(path []string) bool {
		field, _, err := view.Reach(path)
		return err != nil || len(field.Via) > 0 || field.Column.Builtin()
	})
}
