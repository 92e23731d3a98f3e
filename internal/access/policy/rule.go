package policy

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/platform/fault"
)

// Rule is one of an app's rules, with its names looked up.
type Rule struct {
	*catalog.Rule
	// Broken says what is wrong with it. Such a rule cannot be saved, and matches whatever it may be about.
	Broken error
	// Reads are the fields that its condition, its owner and its total read.
	Reads []Field
	// Over is its total's threshold.
	Over decimal.Decimal

	app       *catalog.App
	table     *catalog.Table
	condition *expr.Expr
	// checked and paths are set for a rule on a table.
	checked *expr.Condition
	paths   []rowPath
	owner   *rowPath
	sum, by *catalog.Column
	// guarded are the fields by which someone could pick their own approver, or steer a row past the rule.
	guarded []Field
}

// rowPath is a path such as old.vendor.name: a field of a row before or after a write. It follows at most one reference.
type rowPath struct {
	path []string
	old  bool
	// inside are the keys by which it goes on into JSON.
	inside []string
	Field
}

// Rules returns the app's rules, in the order of their names.
func (a *Access) Rules() []*Rule { return a.rules() }

// RulesOf is Rules for an app that no Access is at hand for.
func RulesOf(app *catalog.App) []*Rule {
	rules := make([]*Rule, len(app.Rules))
	for i, rule := range app.Rules {
		rules[i] = NewRule(app, rule)
	}
	slices.SortFunc(rules, func(a, b *Rule) int { return strings.Compare(a.Name, b.Name) })
	return rules
}

// NewRule looks up what a rule names.
func NewRule(app *catalog.App, rule *catalog.Rule) *Rule {
	r := &Rule{Rule: rule, app: app, table: app.Table(rule.Table)}
	var problems fault.Problems
	if rule.Table != "" && r.table == nil {
		r.Broken = fault.Field("table", "there is no table %s%s", fault.Quote(rule.Table), fault.Hint(rule.Table, app.TableNames()))
		return r
	}
	if rule.When != "" {
		problems.Take("when", r.readCondition())
	}
	if rule.Owner != "" && r.table != nil {
		problems.Take("owner", r.readOwner())
	}
	if rule.Total != nil && r.table != nil {
		problems.Take("total", r.readTotal())
	}
	r.Broken = problems.Err()
	return r
}

func (r *Rule) readCondition() (err error) {
	if r.condition, err = expr.Parse(r.When); err != nil || r.table == nil {
		return err // a tool's arguments are for its toolbox to know
	}
	r.checked, err = r.condition.Check(expr.Scope{Location: r.app.Location(), Resolve: func(path []string) (expr.Field, error) {
		at, err := r.lookUp(path)
		if err != nil {
			return expr.Field{}, err
		}
		if r.paths, r.Reads = append(r.paths, at), append(r.Reads, at.Field); at.Via != nil {
			r.guarded = append(r.guarded, at.Field)
		}
		if path[0] == expr.Changed {
			return expr.Field{Kind: expr.Bool}, nil
		}
		return Describe(at.Column, at.inside...), nil
	}})
	if err == nil && r.checked.NeedsDatabase {
		return fault.New(fault.Invalid, "compares values of a type that only the database can order")
	}
	return err
}

func (r *Rule) readOwner() error {
	parsed, err := expr.Parse(r.Owner)
	if err != nil || len(parsed.Path()) == 0 || parsed.Path()[0] == expr.Changed {
		return fault.New(fault.Invalid, "must name the column that holds each row's owner, such as old.buyer_email")
	}
	at, err := r.lookUp(parsed.Path())
	if err != nil {
		return err
	}
	if at.Column.Type != catalog.TypeText {
		return fault.New(fault.Invalid, "%s must be text that holds a person's email or uid", at.Name())
	}
	r.owner, r.Reads, r.guarded = &at, append(r.Reads, at.Field), append(r.guarded, at.Field)
	if at.Via != nil {
		r.guarded = append(r.guarded, Field{Column: at.Via[0]})
	}
	return nil
}

func (r *Rule) readTotal() (err error) {
	var problems fault.Problems
	column := func(key, name string) *catalog.Column {
		found, err := columnOf(r.table, name)
		if problems.Take(key, err); err == nil {
			r.Reads = append(r.Reads, Field{Column: found})
		}
		return found
	}
	if r.sum = column("sum", r.Total.Sum); r.sum != nil && !r.sum.Type.Is().Numeric {
		problems.Add("sum", "%s is not a number", r.sum.Name)
	}
	if r.Total.By != "" {
		r.by = column("by", r.Total.By)
	}
	over, err := (&catalog.Column{Type: catalog.TypeDecimal}).Parse(r.Total.Over)
	if err == nil {
		r.Over, err = decimal.NewFromString(over)
	}
	if err != nil || r.Over.IsNegative() {
		problems.Add("over", "must be a number, 0 or more")
	}
	return problems.Err()
}

// lookUp resolves a path of the condition or the owner.
func (r *Rule) lookUp(path []string) (at rowPath, err error) {
	if len(path) < 2 || (path[0] != "old" && path[0] != "new" && path[0] != expr.Changed) {
		name := strings.Join(path, ".")
		return at, fault.New(fault.Invalid, "%s must say which value it means: write new.%s or old.%[2]s", fault.Quote(name), fault.Shorten(name, 63))
	}
	table, names := r.table, path[1:]
	if via := table.Column(names[0] + "_uid"); len(names) > 1 && via != nil && via.Type == catalog.TypeReference {
		at.Via, table, names = []*catalog.Column{via}, r.app.Table(via.Table), names[1:]
	}
	if table == nil {
		return at, fault.New(fault.Invalid, "there is no table %s", at.Via[0].Table)
	}
	if column := table.Column(names[0]); len(names) > 1 && (column == nil || !column.Type.Is().Document) {
		return at, fault.New(fault.Invalid, "%s must be a column, or follow one reference to a column", fault.Quote(strings.Join(path, ".")))
	}
	at.path, at.old, at.inside = path, path[0] == "old", names[1:]
	at.Column, err = columnOf(table, names[0])
	return at, err
}

func columnOf(table *catalog.Table, name string) (*catalog.Column, error) {
	if column := catalog.Named(table.AllColumns(), name); column != nil {
		return column, nil
	}
	return nil, fault.New(fault.Invalid, "%s has no column %s%s", table.Name, fault.Quote(name), fault.Hint(name, catalog.Names(table.Columns)))
}

// TableOf returns the table that has one of the rule's fields.
func (r *Rule) TableOf(field Field) *catalog.Table {
	if field.Via == nil {
		return r.table
	}
	return r.app.Table(field.Via[0].Table)
}

// Tables lists the ids of those to which a write can match.
func (r *Rule) Tables() (ids []catalog.ID) {
	if r.table != nil {
		ids = append(ids, r.table.ID)
	}
	for _, field := range r.guarded {
		ids = append(ids, r.TableOf(field).ID)
	}
	return ids
}

// Columns lists the ids of all that the rule reads, the references that it follows included.
func (r *Rule) Columns() (ids []catalog.ID) {
	for _, field := range r.Reads {
		if ids = append(ids, field.Column.ID); field.Via != nil {
			ids = append(ids, field.Via[0].ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// recipientArguments each say whom a message is to.
var recipientArguments = []string{"to", "cc", "channel"}

// ReadsArgument reports whether the condition of a rule on tools reads an argument.
func (r *Rule) ReadsArgument(name string) bool {
	return r.table == nil && r.condition != nil && slices.ContainsFunc(r.condition.Paths(), func(path []string) bool {
		return path[0] == name || (slices.Contains(recipientArguments, name) && slices.Contains(recipientArguments, path[0]))
	})
}

// ReadsOnlyNulls reports whether the condition reads only old values of new rows, or only new values of deleted ones.
func (r *Rule) ReadsOnlyNulls() bool {
	blank := map[catalog.Op]string{catalog.Create: "old", catalog.Delete: "new"}
	return len(r.Ops) == 1 && len(r.paths) > 0 && !slices.ContainsFunc(r.paths, func(at rowPath) bool { return at.path[0] != blank[r.Ops[0]] })
}

// SeenBy reports whether the viewer sees each column that the rule reads.
func (r *Rule) SeenBy(viewer *Access) bool {
	return !slices.ContainsFunc(r.Reads, func(field Field) bool {
		view := viewer.View(r.TableOf(field))
		return !view.Readable() || !view.Sees(field.Column.ID) || (field.Via != nil && !viewer.View(r.table).Sees(field.Via[0].ID))
	})
}

// HiddenFrom names the first column that the rule reads and the viewer may not, in some row, or is empty.
func (r *Rule) HiddenFrom(viewer *Access) string {
	for _, field := range r.Reads {
		table := r.TableOf(field)
		view := viewer.View(table)
		// A reference, and a total over time, reach rows other than the one that is written.
		others := field.Via != nil || r.Periodic()
		if !view.Readable() || !view.Sees(field.Column.ID) || (others && !view.ReadRows().All()) || (field.Via != nil && !viewer.View(r.table).Sees(field.Via[0].ID)) {
			return table.Name + "." + field.Column.Name
		}
	}
	return ""
}
