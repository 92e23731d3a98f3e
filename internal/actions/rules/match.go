// Package rules binds writes to an app's rules, with all that takes a database: the rows that a rule reads through
// references, its totals over time, and the people whom it names. What a rule means is in policy.
package rules

import (
	"context"
	"maps"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Check is the trial of an app's rules on one action.
type Check struct {
	app      *policy.Access
	action   *models.Action
	findings []policy.Finding
}

// NewCheck starts one. access is any caller's in the app.
func NewCheck(access *policy.Access, action *models.Action) *Check {
	return newCheck(access, action, access.Rules())
}

func newCheck(access *policy.Access, action *models.Action, rules []*policy.Rule) *Check {
	c := &Check{app: access.Authority(), action: action, findings: make([]policy.Finding, len(rules))}
	for i, rule := range rules {
		c.findings[i].Rule = rule
	}
	return c
}

// Add tries the rules on a deed, or on a further piece of one.
func (c *Check) Add(ctx context.Context, db database.Querier, deed policy.Deed) error {
	related, err := c.related(ctx, db, deed.Effect)
	if err != nil {
		return err
	}
	for i := range c.findings {
		c.findings[i].Add(deed, related)
	}
	return nil
}

// AddJournal is Add for the action's writes so far, however many they are.
func (c *Check) AddJournal(ctx context.Context, tx *database.Tx) error {
	var touched []int32
	if err := tx.QueryRow(ctx, "SELECT array_agg(DISTINCT table_id) FROM remit.journal WHERE action_uid = $1", c.action.UID).Scan(&touched); err != nil {
		return err
	}
	var bound []*policy.Rule
	for _, f := range c.findings {
		if f.Broken != nil || slices.ContainsFunc(f.Tables(), func(id catalog.ID) bool { return slices.Contains(touched, int32(id)) }) {
			bound = append(bound, f.Rule)
		}
	}
	if len(bound) == 0 {
		return nil
	}
	const itself = "SELECT $1::uuid AS uid, now() AS at, NULL::uuid AS agent_uid, NULL::jsonb AS ruling"
	return journal.Scan(ctx, tx, c.app.App, itself, []any{c.action.UID}, touched, columnsOf(bound...), func(_ journal.Writer, piece delta.Effect) error {
		return c.Add(ctx, tx, policy.Deed{Effect: piece, Now: c.action.CreatedAt})
	})
}

func columnsOf(rules ...*policy.Rule) (ids []catalog.ID) {
	for _, rule := range rules {
		ids = append(ids, rule.Columns()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// related reads the rows to which an effect's references lead. Those that it has changed itself are taken from it.
func (c *Check) related(ctx context.Context, db database.Querier, effect delta.Effect) (policy.Related, error) {
	var wanted map[*catalog.Table]map[string]bool
	var read []catalog.ID
	for _, f := range c.findings {
		if f.Broken != nil {
			continue
		}
		follows := false
		f.Follows(effect, func(table *catalog.Table, uid string) {
			if wanted == nil {
				wanted = map[*catalog.Table]map[string]bool{}
			}
			if wanted[table] == nil {
				wanted[table] = map[string]bool{}
			}
			wanted[table][uid], follows = true, true
		})
		if follows {
			read = append(read, f.Columns()...)
		}
	}
	if wanted == nil {
		return nil, nil
	}
	related, session := policy.Related{}, tables.Session{DB: db, Now: c.action.CreatedAt}
	for table, uids := range wanted {
		columns := slices.DeleteFunc(table.AllColumns(), func(column *catalog.Column) bool {
			return column.ID != catalog.UIDColumn && !slices.Contains(read, column.ID)
		})
		rows, err := session.Fetch(ctx, c.app.View(table), policy.AllRows(), tables.FieldsOf(columns...), slices.Collect(maps.Keys(uids))...)
		if err != nil {
			return nil, err
		}
		for _, cells := range rows {
			row := catalog.RowOf(columns, cells)
			related[policy.RowID{Table: table.ID, UID: *cells[0]}] = policy.RelatedRow{Before: row, After: row}
		}
	}
	for _, change := range effect {
		if wanted[c.app.App.TableByID(change.Table)][change.UID.String()] {
			related[policy.RowID{Table: change.Table, UID: change.UID.String()}] = policy.RelatedRow{Before: change.Before, After: change.After}
		}
	}
	return related, nil
}

// Matched is the findings of the rules that match an action.
type Matched []policy.Finding

// Names lists those rules.
func (m Matched) Names() (names []string) {
	for _, f := range m {
		names = append(names, f.Name)
	}
	return names
}

// Holding leaves out the rules that refuse.
func (m Matched) Holding() Matched {
	return slices.DeleteFunc(m, func(f policy.Finding) bool { return f.Refuse != "" })
}

// Overtaking is the refusal of work outside the database that was cleared before one of the rules came to bind it, or nil.
func (m Matched) Overtaking(action *models.Action) *fault.Error {
	for _, f := range m {
		if f.Refuse != "" || !slices.Contains(action.Ruling.Names(), f.Name) {
			return fault.New(fault.Forbidden, "The rule %s has come to bind this call since it was cleared. Nothing was sent; make the call again.", f.Name)
		}
	}
	return nil
}

// Refusal is the cause of the error by which a rule refuses a call.
type Refusal struct{ Rule string }

func (r Refusal) Error() string { return "The rule " + r.Rule + " refuses it." }

// Refusal returns the words of the first rule that refuses, or nil.
func (m Matched) Refusal() error {
	for _, f := range m {
		if f.Refuse != "" {
			return &fault.Error{Code: fault.Forbidden, Message: f.Refuse, Cause: Refusal{f.Name}}
		}
	}
	return nil
}

// Conclude returns the rules that match, and counts the action toward the totals of the others. Until tx ends, other
// calls that move those totals wait, on every node. Rolling back takes the count back.
func (c *Check) Conclude(ctx context.Context, tx *database.Tx) (Matched, error) {
	matched, counted, err := c.decide(ctx, tx)
	if err != nil {
		return nil, err
	}
	return matched, c.count(ctx, tx, counted)
}

// Override is Conclude for an action that goes ahead whatever matches, and so counts toward every total.
func (c *Check) Override(ctx context.Context, tx *database.Tx) (Matched, error) {
	matched, counted, err := c.decide(ctx, tx)
	if err != nil {
		return nil, err
	}
	return matched, c.count(ctx, tx, append(counted, matched...))
}

// Peek is Conclude for a call that has not run. It counts nothing.
func (c *Check) Peek(ctx context.Context, tx *database.Tx) (Matched, error) {
	matched, _, err := c.decide(ctx, tx)
	return matched, err
}

func (c *Check) decide(ctx context.Context, tx *database.Tx) (matched, others Matched, err error) {
	before, err := c.totals(ctx, tx)
	for _, f := range c.findings {
		// A total that has held a call goes on holding it, though its period has moved on.
		held := f.Periodic() && len(f.Sums) > 0 && c.action.OriginalArguments == "" && slices.Contains(c.action.Ruling.Names(), f.Name)
		if binds := !f.AgentsOnly || c.action.AgentUID != nil; binds && (f.Matched || held || f.Exceeds(before[f.Name])) {
			matched = append(matched, f)
		} else if len(f.Sums) > 0 {
			others = append(others, f)
		}
	}
	return matched, others, err
}
