package apps

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/rules"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/lists"
	"remit/models"
)

const (
	maxRules     = 200
	maxApprovals = 20
)

func (v *validator) rules() {
	if len(v.app.Rules) > maxRules {
		v.Add("rules", "passes the limit of %d rules", maxRules)
	}
	seen := map[string]bool{}
	for _, rule := range v.app.Rules {
		path := "rules." + rule.Name
		v.name(path, rule.Name, seen)
		v.ruleSubject(path, rule)
		v.ruleDemand(path, rule)
	}
}

func (v *validator) ruleSubject(path string, rule *catalog.Rule) {
	if (rule.Table == "") == (len(rule.Tools) == 0) {
		v.Add(path+".table", "a rule must name either a table or some tools")
		return
	}
	for key, given := range map[string]bool{"ops": len(rule.Ops) > 0, "total": rule.Total != nil, "owner": rule.Owner != ""} {
		if given && rule.Table == "" {
			v.Add(path+"."+key, "is for a rule on a table")
		}
	}
	if slices.ContainsFunc(rule.Ops, func(op catalog.Op) bool { return !slices.Contains(catalog.WriteOps(), op) }) {
		v.Add(path+".ops", "each must be create, update or delete")
	}
	v.text(path+".when", rule.When, 16<<10)
	looked := policy.NewRule(v.app, rule)
	v.Take(path, looked.Broken)
	if total := rule.Total; total != nil {
		if total.Per != "" && !slices.Contains(catalog.Periods(), total.Per) {
			v.Add(path+".total.per", "must be one of %s", strings.Join(lists.Strings(catalog.Periods()), ", "))
		}
		if looked.Broken == nil && rule.Table != "" {
			total.Over = looked.Over.String()
		}
	}
}

func (v *validator) ruleDemand(path string, rule *catalog.Rule) {
	v.text(path+".refuse", rule.Refuse, 500)
	if rule.Refuse != "" && (len(rule.Approvers) > 0 || rule.Approvals != 0 || rule.Owner != "" || rule.Escalate != nil) {
		v.Add(path+".refuse", "a rule that refuses has no approvers, approvals, owner or escalation")
	}
	v.heldRoles(path+".approvers", rule.Approvers)
	switch {
	case rule.Approvals < 0 || rule.Approvals > maxApprovals:
		v.Add(path+".approvals", "must be a whole number from 1 to %d", maxApprovals)
	case rule.Approvals > 1 && rule.Quorum() == 0:
		v.Add(path+".approvals", "counts approvers, and with an owner there are none unless you name them")
	}
	if e := rule.Escalate; e != nil {
		if _, err := catalog.ParseSpan(e.After); err != nil {
			v.Add(path+".escalate.after", "%v", err)
		}
		if v.heldRoles(path+".escalate.to", e.To); len(e.To) == 0 {
			v.Add(path+".escalate.to", "must name a role")
		}
	}
}

// blameChange says of each problem in a rule that has not changed that it is the change which breaks it.
func blameChange(before, app *catalog.App, err error) error {
	var problems fault.Problems
	invalid, blamed := fault.From(err), false
	for _, path := range slices.Sorted(maps.Keys(invalid.Fields)) {
		text, keys := invalid.Fields[path], append(strings.Split(path, "."), "")
		if rule := app.Rule(keys[1]); keys[0] == "rules" && rule != nil && reflect.DeepEqual(before.Rule(rule.Name), rule) {
			cause, _, _ := strings.Cut(text, ";") // a hint at a spelling would mislead
			text, blamed = "change or remove this rule first, since afterwards "+cause, true
		}
		problems.Add(path, "%s", text)
	}
	if !blamed {
		return err
	}
	return problems.Err()
}

// inspectRules refuses a rule on tools that cannot work, whether it is new or the change takes away what it names. It
// warns of what is unwise in a new or changed rule, and of one that the change leaves with too few people.
func (p *Plan) inspectRules(ctx context.Context, tx *database.Tx, inspector Inspector, before, carried *catalog.App, problems *fault.Problems) error {
	app := p.After.AsAccepted()
	if len(app.Rules) == 0 {
		return nil
	}
	var people []*models.Person
	if err := tx.Gorm(ctx).Find(&people, "admin OR disabled").Error; err != nil {
		return err
	}
	for _, rule := range app.Rules {
		was := before.Rule(rule.Name)
		fresh := !reflect.DeepEqual(carried.Rule(rule.Name), rule)
		if len(rule.Tools) > 0 {
			err := p.checkOrPostpone("the rule "+rule.Name, func(app *catalog.App) error { return inspector.Rule(app, rule) })
			if err != nil && (fresh || inspector.Rule(before, was) == nil) {
				problems.Take("rules."+rule.Name, err)
			}
		}
		if warning := tooFew(app, rule, people); warning != "" && (fresh || warning != tooFew(before, was, people)) {
			p.Warnings = append(p.Warnings, warning)
		}
		for _, warning := range telling(app, rule) {
			if fresh || !slices.Contains(telling(before, was), warning) {
				p.Warnings = append(p.Warnings, warning)
			}
		}
		if fresh && policy.NewRule(app, rule).ReadsOnlyNulls() {
			p.Warnings = append(p.Warnings, "the condition of the rule "+rule.Name+" reads only nulls: old is null for a create, and new for a delete")
		}
		if fresh && rule.Escalate != nil && rule.Escalate.Wait() >= app.HoldFor() {
			p.Warnings = append(p.Warnings, "the rule "+rule.Name+" never escalates, since a held call expires first")
		}
	}
	return nil
}

// tooFew warns of a rule that the app's people could not meet. special are the admins and those who are disabled.
func tooFew(app *catalog.App, rule *catalog.Rule, special []*models.Person) string {
	people := slices.Clone(special)
	for _, member := range app.Members {
		if !slices.ContainsFunc(special, func(person *models.Person) bool { return person.Email == member.Email }) {
			people = append(people, &models.Person{Email: member.Email})
		}
	}
	able := 0
	for _, person := range people {
		if !policy.VoiceOf(app, person, database.Now(), func(uuid.UUID) bool { return false }).Approves(rule) {
			continue
		}
		if table := app.Table(rule.Table); table == nil || policy.For(app, policy.Caller{Person: person}).View(table).Readable() {
			able++
		}
	}
	needs := fmt.Sprintf("the rule %s needs %s, and the app has %d", rule.Name, catalog.Holders(rule.Quorum(), rule.Approvers), able)
	if rule.Table != "" {
		needs += " who may read " + rule.Table
	}
	switch {
	case rule.Refuse != "" || rule.Quorum() == 0:
	case able < rule.Quorum():
		return needs + ", so too few people could meet it"
	case able == rule.Quorum() && rule.Owner != "":
		return needs + ", so too few people could meet it where one of them is the row's owner"
	}
	return ""
}

// telling names each role that can set a rule off, and could learn something that is hidden from it by being held.
func telling(app *catalog.App, rule *catalog.Rule) (warnings []string) {
	looked := policy.NewRule(app, rule)
	for _, role := range app.Roles {
		if len(looked.Reads) == 0 {
			break
		}
		holder := policy.For(app, policy.Caller{Agent: &catalog.Agent{Roles: []string{role.Name}}})
		writes := slices.ContainsFunc(catalog.WriteOps(), holder.View(app.Table(rule.Table)).May) ||
			slices.ContainsFunc(app.Endpoints, func(e *catalog.Endpoint) bool {
				return holder.Allows(e.Action) && strings.Contains(e.Script, rule.Table)
			})
		if hidden := looked.HiddenFrom(holder); writes && hidden != "" {
			warnings = append(warnings, fmt.Sprintf("the rule %s reads %s, which the role %s cannot see in full; whether its write is stopped can tell it something of that", rule.Name, hidden, role.Name))
		}
	}
	return warnings
}

func (d *description) rules(before, app *catalog.App) {
	compare(d, "rule", before.Rules, app.Rules, func(r *catalog.Rule) (string, string) { return r.Name, r.Name }, func(old, rule *catalog.Rule) {
		if !reflect.DeepEqual(old, rule) {
			d.say("under the rule %s, %s", rule.Name, rule)
		}
	})
	compare(d, "the stand-in", before.StandIns, app.StandIns, func(s *catalog.StandIn) (string, string) {
		text := s.By.Email + " for " + s.For.Email + " until " + s.Until.In(app.Location()).Format("2006-01-02 15:04")
		if !s.Accepted {
			text += ", who has yet to accept"
		}
		return text, text
	}, func(_, _ *catalog.StandIn) {})
}

// Rebinder matches an app's held calls against its rules again, in the transaction of a change.
type Rebinder func(ctx context.Context, tx *database.Tx, app *catalog.App) error

// RebindWith must be called before the store changes an app that has rules.
func (s *Store) RebindWith(rebinder Rebinder) { s.rebinder = rebinder }

// rebind brings what rules have counted and held into line with a change to them, or to who can meet them.
func (s *Store) rebind(ctx context.Context, tx *database.Tx, plan *Plan, options Options) error {
	before, app := plan.Before, plan.After
	if before == nil || options.DryRun || len(before.Rules)+len(app.Rules) == 0 {
		return nil
	}
	carried := before.AsAccepted().Clone()
	plan.renames.Definition(carried)
	if err := rules.Recount(ctx, tx, carried, app.AsAccepted()); err != nil {
		return err
	}
	deciding := func(app *catalog.App) string {
		return (&catalog.App{Rules: app.Rules, Roles: app.Roles, Members: app.Members, StandIns: app.StandIns}).Encode()
	}
	if deciding(carried) == deciding(app) {
		return nil
	}
	return s.rebinder(ctx, tx, app)
}
