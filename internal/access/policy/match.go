package policy

import (
	"errors"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/expr"
	"remit/internal/platform/exactjson"
)

// Deed is what a valid call does. Graduations and rules are matched against it.
type Deed struct {
	Tool, Playbook string
	// Endpoint names the one behind the tool, if any.
	Endpoint string
	// Aliases are the names that a tool server's tool has with a clash and without. A hold by either must hold.
	Aliases []string
	// Arguments have their defaults filled in. Foreign ones are a tool server's, whose defaults Remit does not know.
	Arguments  exactjson.Value
	Foreign    bool
	Effect     delta.Effect
	Recipients []string
	// Steps are the calls that it wraps.
	Steps []Deed
	Now   time.Time
}

// Touches is how a graduation tightens. One row or one recipient is enough, whichever tool reached it, and a condition
// that cannot be evaluated matches.
func Touches(app *catalog.App, g *catalog.Graduation, deed Deed) bool {
	m := newMatcher(app, g, deed)
	switch {
	case !inPlaybook(g, deed):
		return false
	case slices.ContainsFunc(deed.Steps, func(step Deed) bool { return Touches(app, g, step) }):
		return true
	case m.op != "":
		return (m.own && g.When == "") || slices.ContainsFunc(deed.Effect, func(c delta.Change) bool { return m.about(c) && m.when(&c) != no })
	}
	named := m.own || slices.Contains(deed.Aliases, g.Tool)
	return named && (len(g.Recipients) == 0 || MatchAny(g.Tool, g.Recipients, deed.Recipients)) && m.touchesCall()
}

// Covers is how a graduation loosens. It must take in every row and every recipient of a call of its own tool, and
// covers no other operation than that tool's. Whether it is suspended, and who has opted in, is for the database to say.
func Covers(app *catalog.App, g *catalog.Graduation, deed Deed) bool {
	m := newMatcher(app, g, deed)
	switch {
	case !inPlaybook(g, deed), !m.own, len(deed.Effect) > BulkRows:
		return false
	case m.op != "":
		return !slices.ContainsFunc(deed.Effect, func(c delta.Change) bool { return !m.about(c) || m.when(&c) != yes })
	}
	return (len(g.Recipients) == 0 || MatchAll(g.Recipients, deed.Recipients)) && m.coversCall()
}

// touchesCall tries a condition on the call as it was written, and on each recipient alone, in each spelling.
func (m *matcher) touchesCall() bool {
	if m.when(nil) != no {
		return true
	}
	for _, recipient := range m.deed.Recipients {
		// Only Slack knows which name one of its ids stands for.
		if m.deed.Arguments.Has("channel") && slackID.MatchString(recipient) && m.mentions("channel") {
			return true
		}
		for _, spelling := range Spellings(recipient) {
			if m.forRecipient(spelling, recipientArguments...) != no {
				return true
			}
		}
	}
	return false
}

// coversCall wants a condition on whom a message is to to hold for each of its recipients.
func (m *matcher) coversCall() bool {
	if len(m.deed.Recipients) == 0 {
		return m.when(nil) == yes
	}
	names := []string{"to", "channel"}
	if m.deed.Arguments.Has("cc") {
		names = append(names, "cc")
	}
	return !slices.ContainsFunc(m.deed.Recipients, func(recipient string) bool { return m.forRecipient(recipient, names...) != yes })
}

// forRecipient evaluates the condition with some arguments standing for one recipient.
func (m *matcher) forRecipient(recipient string, arguments ...string) answer {
	// A recipient is in lower case, and the condition may have it in any.
	if at := strings.Index(strings.ToLower(m.source), "'"+recipient+"'"); at >= 0 && len(strings.ToLower(m.source)) == len(m.source) {
		recipient = m.source[at+1 : at+1+len(recipient)]
	}
	alone := *m
	for _, name := range arguments {
		alone.deed.Arguments = alone.deed.Arguments.With(name, exactjson.Text(recipient))
	}
	return alone.when(nil)
}

func (m *matcher) mentions(argument string) bool {
	return m.condition != nil && slices.ContainsFunc(m.condition.Paths(), func(path []string) bool { return path[0] == argument })
}

// matcher tries the condition of a graduation or a rule on one deed.
type matcher struct {
	app  *catalog.App
	deed Deed
	// source is the condition as it is written, and condition is nil until that has been read.
	source    string
	condition *expr.Expr
	// own means that the deed is a call of the tool that the condition is about.
	own bool
	// op is set if a graduation's tool stands for an operation on rows: those of table or, if that is nil, of any table.
	table *catalog.Table
	op    catalog.Op
	// tableArgument is the one that names the table, where the tool takes any.
	tableArgument string
	// rule is set for a rule on a table, with the rows that it reads through references.
	rule    *Rule
	related Related
}

func newMatcher(app *catalog.App, g *catalog.Graduation, deed Deed) *matcher {
	m := &matcher{app: app, deed: deed, source: g.When, own: g.Tool == deed.Tool}
	if table, op := app.TableOfTool(g.Tool); table != nil {
		m.table, m.op = table, op
	} else {
		m.tableArgument, m.op = app.AnyTable(g.Tool)
	}
	return m
}

func inPlaybook(g *catalog.Graduation, deed Deed) bool {
	return g.Playbook == "" || g.Playbook == deed.Playbook
}

// about reports whether a change is the graduation's operation.
func (m *matcher) about(change delta.Change) bool {
	return change.Op() == m.op && (m.table == nil || m.table.ID == change.Table)
}

// answer is what a condition comes to.
type answer int

const (
	unknown answer = iota
	no
	yes
)

var errUnknown = errors.New("the deed does not say")

// when evaluates the condition: for one row or, given nil, for the call.
func (m *matcher) when(change *delta.Change) answer {
	if m.source == "" {
		return yes
	}
	holds, err := m.decide(change)
	switch {
	case err != nil:
		return unknown
	case holds:
		return yes
	}
	return no
}

func (m *matcher) decide(change *delta.Change) (holds bool, err error) {
	if m.rule != nil {
		return m.rule.checked.Decides(m.deed.Now, func(path []string) (expr.Value, error) { return m.ruleValue(change, path) })
	}
	if m.condition == nil {
		if m.condition, err = expr.ParseTemplate(m.source); err != nil {
			return false, err
		}
	}
	return m.condition.Decides(expr.Scope{Location: m.app.Location(), Resolve: func(path []string) (expr.Field, error) {
		return m.resolve(change, path)
	}}, m.deed.Now)
}

// resolve takes from the row whatever an argument would say about it, however the row was reached.
func (m *matcher) resolve(change *delta.Change, path []string) (expr.Field, error) {
	if change == nil {
		return m.argument(path)
	}
	table := m.app.TableByID(change.Table)
	switch root := path[0]; {
	case table == nil:
		return expr.Field{}, errUnknown
	case (root == "values" || root == "set") && len(path) > 1:
		return m.value(table, change.Row(), path[1:])
	case root == "rows" && len(path) > 2:
		return m.value(table, change.Row(), path[2:])
	case root == "uid":
		return constant(change.UID.String())
	case root == "collection" || root == m.tableArgument:
		return constant(table.Name)
	}
	return m.argument(path)
}

// value is a column of a row, or a place within a JSON one.
func (m *matcher) value(table *catalog.Table, row catalog.Row, path []string) (expr.Field, error) {
	column := table.Column(path[0])
	if column == nil && m.table == nil && catalog.Named(table.WithdrawnColumns, path[0]) == nil {
		return expr.Constant(expr.Value{}), nil // the condition is about another table
	} else if column == nil {
		return expr.Field{}, errUnknown
	}
	cell, present := row[column.ID]
	switch {
	case !present:
		return expr.Field{}, errUnknown
	case cell == nil:
		return expr.Constant(expr.Value{}), nil
	case column.Type.Is().Document:
		json, err := exactjson.Parse([]byte(*cell))
		if err != nil {
			return expr.Field{}, err
		}
		return member(json, path[1:])
	}
	field := Describe(column)
	value, err := expr.ParseValue(field.Kind, *cell)
	field.Const = &value
	return field, err
}

func (m *matcher) argument(path []string) (expr.Field, error) {
	if !m.own || (m.deed.Foreign && !m.deed.Arguments.At(path...).Given()) {
		return expr.Field{}, errUnknown
	}
	return member(m.deed.Arguments, path)
}

// member is the JSON at a path. The last name may be absent, which is null, but what should hold it may not.
func member(json exactjson.Value, path []string) (expr.Field, error) {
	for _, key := range path {
		if json.Kind != exactjson.Object && (json.Kind != exactjson.Array || !json.At(key).Given()) {
			return expr.Field{}, errUnknown
		}
		json = json.At(key)
	}
	value, err := expr.FromJSON(expr.Null, json)
	return expr.Constant(value), err
}
