package playbook

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/gate/toolbox"
	"remit/internal/org/secrets"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// late reports whether a piece can be completed only at the last moment: it is a secret, or about each row that is set.
func (c *call) late(piece expr.Piece) bool {
	return piece.Expr != nil && slices.ContainsFunc(piece.Expr.Paths(), func(path []string) bool {
		return path[0] == "secrets" || (path[0] == "record" && c.tool.Name == catalog.UpdateRecords)
	})
}

// literalHost matches an address whose host is written out, before any template.
var literalHost = regexp.MustCompile(`^https?://[^/?#{]+([/?#]|$)`)

func (c *call) bind(path []string, pieces []expr.Piece, schema *toolbox.Schema, escape func(string) string) (exactjson.Value, error) {
	binding := models.Binding{Path: path}
	sender, _ := c.within(path)
	for _, piece := range pieces {
		var part models.Part
		var err error
		switch {
		case !c.late(piece):
			part.Text, err = c.join([]expr.Piece{piece}, escape)
		case c.tool.Name == catalog.UpdateRecords && path[0] == "set":
			part, err = c.formula(piece)
		case sender != catalog.CallExternal || len(piece.Expr.Path()) != 2:
			err = fault.New(fault.Invalid, "a secret counts only as {{ secrets.name }} in a call_external, and record only in what update_records sets")
		default:
			part.Secret = piece.Expr.Path()[1]
		}
		if err != nil {
			return exactjson.Value{}, err
		}
		binding.Parts = append(binding.Parts, part)
	}
	c.bindings = append(c.bindings, binding)
	if c.checking() {
		return sample(schema, value{})
	}
	return exactjson.Text(binding.String()), nil
}

// formula keeps what a piece needs besides the row, which the tool supplies once it has locked it.
func (c *call) formula(piece expr.Piece) (models.Part, error) {
	part := models.Part{Formula: piece.Text, Values: map[string][2]string{}}
	if c.checking() {
		_, err := c.with("record", value{shape: &shape{row: c.view}}).evaluate(piece.Expr)
		return part, err
	}
	for _, path := range piece.Expr.Paths() {
		if path[0] == "record" {
			continue
		}
		field, err := c.exprScope().Resolve(path)
		if err != nil {
			return part, err
		}
		part.Values[strings.Join(path, ".")] = [2]string{string(field.Kind), expr.Words(field.Const.JSON())}
	}
	return part, nil
}

// Secrets lists the secrets that playbooks use.
func Secrets(playbooks ...*catalog.Playbook) (names []string) {
	for _, playbook := range playbooks {
		for _, step := range playbook.AllSteps() {
			names = append(names, secrets.Template(step.Arguments).Names()...)
		}
		if playbook.Trigger.Secret != "" {
			names = append(names, playbook.Trigger.Secret)
		}
	}
	return names
}
