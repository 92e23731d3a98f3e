package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/platform/expect"
	"remit/models"
)

// Each person's name starts with their role's letter: controllers, finance chiefs, deciders and plain members.
const staff = "c1 c2 c3 f1 cf d1 m1 m2 m3 admin"

func uidOf(name string) uuid.UUID { return uuid.NewSHA1(uuid.Nil, []byte(name)) }

func uidsOf(names string) (uids []uuid.UUID) {
	for name := range strings.FieldsSeq(names) {
		uids = append(uids, uidOf(name))
	}
	return uids
}

func TestWhoseApprovalsMeetTheRules(t *testing.T) {
	two := catalog.Rule{Approvers: []string{"c"}, Approvals: 2}
	owned := catalog.Rule{Owner: "old.owner"}
	both := catalog.Rule{Owner: "old.owner", Approvers: []string{"c"}}
	late := func(rule catalog.Rule, after string) catalog.Rule {
		rule.Escalate = &catalog.Escalation{After: after, To: []string{"f"}}
		return rule
	}
	type rules = []catalog.Rule
	for name, c := range map[string]struct {
		rules rules
		// standIns has pairs such as m1/c1, for m1 in the place of c1. With !, that has ended, and with ? it is not accepted.
		owners, requesters, disabled, standIns string
		// votes has each person in turn, with how many are missing afterwards, x if they do not count, or = if they have.
		votes string
	}{
		"two":                         {rules: rules{two}, votes: "m1:x d1:x admin:x c1:1 c1:= c2:0"},
		"a requester":                 {rules: rules{two}, requesters: "c1", votes: "c1:x c2:1 c3:0"},
		"a disabled person":           {rules: rules{two}, disabled: "c1", votes: "c1:x c2:1"},
		"by default":                  {rules: rules{{Approvals: 2}}, votes: "c1:x d1:1 admin:0"},
		"an admin who asked":          {rules: rules{{}}, requesters: "admin", votes: "admin:x d1:0"},
		"two rules":                   {rules: rules{two, {Approvers: []string{"f"}}}, votes: "c1:2 f1:1 c2:0"},
		"one person for two rules":    {rules: rules{two, {Approvers: []string{"f"}}}, votes: "cf:1 c1:0"},
		"a rule within another":       {rules: rules{two, {Approvers: []string{"c", "f"}}}, votes: "c1:1 c2:0"},
		"each owner":                  {rules: rules{owned}, owners: "m1 m2", votes: "d1:x admin:x m1:1 m2:0"},
		"an owner is not a second":    {rules: rules{both}, owners: "c1", votes: "c1:1 c2:0"},
		"approvers are not the owner": {rules: rules{both}, owners: "m1", votes: "c1:1 c2:1 m1:0"},
		"an owner who asked":          {rules: rules{owned}, owners: "m1", requesters: "m1", votes: "m1:x admin:0"},
		"owners who are disabled":     {rules: rules{owned}, owners: "m1 m2 m3", disabled: "m1 m2", votes: "admin:1 m3:0"},
		"before escalation":           {rules: rules{late(two, "2h")}, votes: "f1:x c1:1"},
		"after it":                    {rules: rules{late(two, "1h")}, votes: "f1:1 c1:0"},
		"in the owners' place":        {rules: rules{late(both, "1h")}, owners: "m1 m2", votes: "f1:1 c1:0"},
		"a stand-in":                  {rules: rules{two}, standIns: "m1/c1", votes: "m1:1 c1:1 m1:= c2:0"},
		"after their principal":       {rules: rules{two}, standIns: "c2/c1", votes: "c1:1 c2:= c3:0"},
		"one for two":                 {rules: rules{two}, standIns: "m1/c1 m1/c2", votes: "m1:1 c1:1 m1:= c2:0"},
		"for two owners":              {rules: rules{owned}, owners: "m1 m2", standIns: "m3/m1 m3/m2", votes: "m3:0"},
		"no longer":                   {rules: rules{two}, standIns: "m1/c1!", votes: "m1:x c1:1"},
		"not yet":                     {rules: rules{two}, requesters: "m1", standIns: "c1/m1? m2/c2?", votes: "m2:x c1:1"},
		"not passed on":               {rules: rules{two}, standIns: "m1/c1 m2/m1", votes: "m2:x m1:1"},
		"for a requester":             {rules: rules{two}, requesters: "c1", standIns: "c2/c1", votes: "c2:x c3:1"},
		"who is a requester":          {rules: rules{two}, requesters: "m1", standIns: "m1/c1", votes: "m1:x c1:x c2:1"},
		"for someone disabled":        {rules: rules{two}, disabled: "c1", standIns: "m1/c1", votes: "m1:x"},
		"for an admin":                {rules: rules{{}}, standIns: "m1/admin", votes: "m1:x"},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Now()
			app := &catalog.App{Roles: []*catalog.Role{{Name: "c"}, {Name: "f"}, {Name: "m"}, {Name: "d", Grants: []string{DecideApprovals}}}}
			ruling := &models.Ruling{Requesters: uidsOf(c.requesters)}
			panel := Panel{App: app, Action: &models.Action{Ruling: ruling, CreatedAt: now.Add(-time.Hour)}, Now: now, People: map[uuid.UUID]*models.Person{}}
			for name := range strings.FieldsSeq(staff) {
				panel.People[uidOf(name)] = &models.Person{UID: uidOf(name), Email: name, Admin: name == "admin", Disabled: strings.Contains(c.disabled, name)}
				if name != "admin" {
					app.Members = append(app.Members, &catalog.Member{Email: name, Roles: strings.Split(strings.TrimRight(name, "123"), "")})
				}
			}
			for i, rule := range c.rules {
				rule.Name = fmt.Sprint("rule", i)
				app.Rules, ruling.Rules = append(app.Rules, &rule), append(ruling.Rules, models.RuleMatch{Name: rule.Name, Owners: uidsOf(c.owners)})
			}
			for pair := range strings.FieldsSeq(c.standIns) {
				pair, ended := strings.CutSuffix(pair, "!")
				pair, asked := strings.CutSuffix(pair, "?")
				by, of, _ := strings.Cut(pair, "/")
				standIn := &catalog.StandIn{By: catalog.Someone{UID: uidOf(by), Email: by}, For: catalog.Someone{UID: uidOf(of), Email: of}, Until: now, Accepted: !asked}
				if app.StandIns = append(app.StandIns, standIn); !ended {
					standIn.Until = now.Add(time.Second)
				}
			}
			var votes []string
			for vote := range strings.FieldsSeq(c.votes) {
				name, _, _ := strings.Cut(vote, ":")
				switch person := panel.People[uidOf(name)]; {
				case !panel.Counts(person):
					votes = append(votes, name+":x")
				case panel.Gave(person) != nil:
					votes = append(votes, name+":=")
				default:
					ruling.Approvals = panel.With(person)
					tally := panel.Tally()
					votes = append(votes, fmt.Sprint(name, ":", tally.Missing()))
					expect.Same(t, len(tally.Awaited) == 0, tally.Missing() == 0)
				}
			}
			expect.Same(t, strings.Join(votes, " "), c.votes)
		})
	}
}

func TestAStandInCountsOnceWhateverChangesAfterwards(t *testing.T) {
	now := time.Now()
	standIn := func(by string) []*catalog.StandIn {
		return []*catalog.StandIn{{By: catalog.Someone{UID: uidOf(by), Email: by}, For: catalog.Someone{UID: uidOf("c1"), Email: "c1"}, Until: now.Add(time.Hour), Accepted: true}}
	}
	app := &catalog.App{
		Rules:   []*catalog.Rule{{Name: "two", Approvers: []string{"c"}, Approvals: 2}},
		Members: []*catalog.Member{{Email: "c1", Roles: []string{"c"}}, {Email: "c2", Roles: []string{"c"}}, {Email: "m1"}, {Email: "m2"}},
	}
	people := map[uuid.UUID]*models.Person{}
	for _, member := range app.Members {
		people[uidOf(member.Email)] = &models.Person{UID: uidOf(member.Email), Email: member.Email}
	}
	for name, c := range map[string]struct {
		first, second string
		before, after []*catalog.StandIn
		missing       int
	}{
		"another stand-in follows":    {"m1", "m2", standIn("m1"), standIn("m2"), 1},
		"the principal returns":       {"c2", "c1", standIn("c2"), nil, 0},
		"a plain member had stood in": {"m1", "c1", standIn("m1"), nil, 1},
		"a stand-in is named after":   {"c1", "m1", nil, standIn("m1"), 1},
		"an approver is named as one": {"c2", "c1", nil, standIn("c2"), 1},
	} {
		ruling := &models.Ruling{Rules: []models.RuleMatch{{Name: "two"}}}
		panel := Panel{App: app, Action: &models.Action{Ruling: ruling}, Now: now, People: people}
		app.StandIns = c.before
		ruling.Approvals = panel.With(people[uidOf(c.first)])
		app.StandIns = c.after
		ruling.Approvals = panel.With(people[uidOf(c.second)])
		if missing := panel.Tally().Missing(); missing != c.missing {
			t.Errorf("%s: %d are missing", name, missing)
		}
	}
}
