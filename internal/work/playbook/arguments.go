package playbook

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/org/secrets"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/records"
	"remit/internal/tools/registry"
	"remit/models"
)

// call is a step on its way to becoming a request: its templates filled, and its values fitted to its tool.
type call struct {
	scope
	tool *toolbox.Tool
	// messages are those that it would send or draft, and view is the table that it is about.
	messages []sending
	view     *policy.View
	// writes are the paths to the arguments of its writes to a table: its own, or its steps'.
	writes [][]string

	arguments exactjson.Value
	bindings  []models.Binding
	problems  fault.Problems
}

func (s scope) prepare(playbook *catalog.Playbook, tools *toolbox.Set, step *catalog.Step) (*call, error) {
	written, err := exactjson.ParseObject([]byte(step.Arguments))
	if err != nil {
		return nil, err
	}
	s.quoted = new([]int32)
	c := &call{scope: s, tool: tools.Get(step.Tool)}
	if tools.Withheld(step.Tool) != nil {
		return nil, fault.Field("tool", "the server of %s has changed it, so it is withheld until an admin accepts the difference", step.Tool)
	}
	if c.tool == nil {
		return nil, fault.Field("tool", "%s holds no tool %s within this playbook's scope; its roles must grant it", playbook.Agent, fault.Quote(step.Tool))
	}
	if c.findMessages(tools, written); step.Tool == catalog.DraftForApproval && len(c.messages) == 0 {
		return nil, fault.Field("underlying", "must be an outbound tool that %s holds", playbook.Agent)
	}
	if err := c.findTable(written); err != nil {
		return nil, err
	}
	c.template = cmp.Or(written.At("payload", "template_id").Text, written.Get("template_id").Text, playbook.TemplateID)
	if written, err = c.complete(written, playbook.Guardrails); err != nil {
		return nil, err
	}
	c.findWrites(tools, written)
	c.arguments = c.render(nil, written, c.tool.Input)
	if c.checking() {
		c.checkMany(written)
	}
	return c, c.problems.Err()
}

func (c *call) findTable(written exactjson.Value) (err error) {
	switch name := written.Get("collection").Text; {
	case c.tool.Name == catalog.QueryCollection:
		c.view, err = registry.Collection(c.access, name, catalog.List)
	case c.tool.Name == catalog.UpdateRecords:
		c.view, err = registry.Collection(c.access, name, catalog.Update)
	case c.tool.TableArgument != "":
		if table := c.access.App.Table(written.Get(c.tool.TableArgument).Text); table != nil {
			c.view = c.access.View(table)
		}
	case c.tool.Table != nil:
		c.view = c.access.View(c.tool.Table)
	}
	return err
}

func (c *call) lists() bool {
	return c.tool.Name == catalog.QueryCollection || c.tool.Op == catalog.List
}

// complete adds what a step may leave unsaid, and takes away the template_id that is only the step's own.
func (c *call) complete(written exactjson.Value, guardrails catalog.Guardrails) (exactjson.Value, error) {
	for _, m := range c.messages {
		switch arguments := written.At(m.at...); {
		case arguments.Kind != exactjson.Object: // its tool says what is wrong with that
		case m.tool.Name != catalog.SendEmail:
			written = written.WithAt(m.at, arguments.Without("template_id"))
		case !arguments.Get("body").Given() && cmp.Or(arguments.Get("template_id").Text, c.template) != "":
			written = written.WithAt(append(m.at, "body"), exactjson.Text("{{ rendered_template }}"))
		}
	}
	if c.tool.Name != catalog.SendEmail {
		written = written.Without("template_id")
	}
	if most, limit := guardrails.Records(), written.Get("limit"); c.lists() && limit.Given() && limit.Int(most+1) > most {
		return written, fault.Field("limit", "must be a number, and at most the playbook's max_records_per_call of %d", most)
	}
	return written, nil
}

// schemaOf is the schema of an object's member, which for set and a message depends on the other arguments.
func (c *call) schemaOf(path []string, parent *toolbox.Schema, key string) *toolbox.Schema {
	for _, m := range c.messages {
		if slices.Equal(m.at, append(slices.Clip(path), key)) {
			return m.tool.Input
		}
	}
	switch {
	case len(path) == 0 && key == "set" && c.tool.Name == catalog.UpdateRecords:
		return records.RowSchema(c.view, key, "", false)
	case parent == nil:
		return nil
	}
	return cmp.Or(parent.Items, parent.Property(key))
}

func (c *call) render(path []string, written exactjson.Value, schema *toolbox.Schema) exactjson.Value {
	out := written
	if written.Kind == exactjson.String {
		var err error
		if out, err = c.text(path, written.Text, schema); err != nil {
			c.problems.Add(strings.Join(path, "."), "%v", err)
		} else if c.isAdminsSender(path, written.Text) {
			c.bindings = append(c.bindings, models.Binding{Path: path, Parts: []models.Part{{Text: out.Text}}})
		}
	} else {
		defer c.inTemplate(path, written)()
		out.Items = slices.Clone(written.Items)
		for i, item := range out.Items {
			key := cmp.Or(item.Key, strconv.Itoa(i))
			if schema != nil && schema.Row && schema.Property(key) == nil {
				key = policy.AsUID(key)
			}
			out.Items[i] = c.render(append(slices.Clone(path), key), item, c.schemaOf(path, schema, key))
			if written.Kind == exactjson.Object {
				out.Items[i].Key = key
			}
		}
	}
	return schema.Conform(out, c.access.App.Location())
}

func (c *call) text(path []string, text string, schema *toolbox.Schema) (exactjson.Value, error) {
	// Whom a call is for is no part of what they are shown.
	if _, rest := c.within(path); len(rest) == 1 && slices.Contains([]string{"user_id", "owner", "assignee"}, rest[0]) {
		defer func(known int) { *c.quoted = (*c.quoted)[:known] }(len(*c.quoted))
	}
	if slices.Equal(path, []string{"filter"}) && schema != nil && schema.Column == nil {
		filter, err := c.filter(text)
		return exactjson.Text(filter), err
	}
	if c.isExpression(path) {
		filled, err := c.fill(text)
		return exactjson.Text(filled), err
	}
	pieces, err := expr.Split(text)
	if err != nil || !slices.ContainsFunc(pieces, func(p expr.Piece) bool { return p.Expr != nil }) {
		return exactjson.Text(text), err
	}
	if schema != nil && schema.Code {
		return exactjson.Value{}, errors.New("cannot hold a template, whose value could change what it means")
	}
	escape := func(text string) string { return text }
	if c.isURL(path) {
		escape = secrets.InURL
	}
	if slices.ContainsFunc(pieces, c.late) {
		return c.bind(path, pieces, schema, escape)
	}
	v := words("")
	switch {
	case len(pieces) == 1:
		v, err = c.evaluate(pieces[0].Expr)
	case c.isURL(path) && pieces[0].Expr != nil:
		// What starts an address is an address itself.
		base, baseErr := c.join(pieces[:1], func(text string) string { return text })
		v.Text, err = c.join(pieces[1:], escape)
		v.Text, err = base+v.Text, cmp.Or(baseErr, err)
	default:
		v.Text, err = c.join(pieces, escape)
	}
	if err != nil || !c.checking() {
		return v.Value, err
	}
	return sample(schema, v)
}

// isAdminsSender reports whether text is an email's sender that takes nothing from a row, a webhook or a model.
func (c *call) isAdminsSender(path []string, text string) bool {
	if !c.is(path, catalog.SendEmail, "from") {
		return false
	}
	pieces, err := expr.Split(text)
	return err == nil && !slices.ContainsFunc(pieces, func(piece expr.Piece) bool {
		return piece.Expr != nil && slices.ContainsFunc(piece.Expr.Paths(), func(path []string) bool { return path[0] != "org" })
	})
}

func (c *call) isURL(path []string) bool { return c.is(path, catalog.CallExternal, "url") }

func (c *call) filter(source string) (string, error) {
	filled, err := c.fill(source)
	// With every template null, what is left to check is the filter's own words.
	if err == nil && c.checking() && c.view != nil && strings.Count(filled, "IN ()") == strings.Count(source, "{{") {
		_, err = c.view.Filter(filled)
	}
	return filled, err
}

// fill puts a value in place of each template in an expression, so that none can become syntax.
func (c *call) fill(source string) (string, error) {
	return expr.FillFilter(source, func(e *expr.Expr) (exactjson.Value, error) {
		v, err := c.evaluate(e)
		if c.checking() {
			return exactjson.Value{}, err
		}
		return v.Value, err
	})
}
