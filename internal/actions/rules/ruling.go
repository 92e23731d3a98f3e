package rules

import (
	"context"
	"maps"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/models"
)

// Ruling works out who has a say on an action that the rules hold, or is nil if none does. The approvals that the action
// has are carried over as far as they still count. unsaved are decisions on it that are not in the log yet.
func (m Matched) Ruling(ctx context.Context, tx *database.Tx, app *catalog.App, action *models.Action, preview actionlog.Preview, unsaved []*models.Decision) (*models.Ruling, error) {
	if len(m) == 0 {
		return nil, nil
	}
	ruling, earlier := &models.Ruling{}, action.Ruling
	var err error
	if ruling.Requesters, err = m.requesters(ctx, tx, action, unsaved); err != nil {
		return nil, err
	}
	sees := func(person *models.Person) (bool, error) {
		viewer := policy.For(app, policy.Caller{Person: person})
		if !viewer.Member() || viewer.Admin() {
			return viewer.Member(), nil
		}
		hidden, err := actionlog.PartHidden(ctx, tx, action, preview, viewer)
		return !hidden, err
	}
	for _, f := range m {
		match := models.RuleMatch{Name: f.Name}
		if match.Owners, match.Unowned, err = owners(ctx, tx, f, sees); err != nil {
			return nil, err
		}
		ruling.Rules = append(ruling.Rules, match)
	}
	if earlier != nil {
		ruling.Approvals, ruling.Widened = slices.Clone(earlier.Approvals), earlier.Widened
	}
	for i, match := range ruling.Rules {
		if at := slices.Index(earlier.Names(), match.Name); at >= 0 {
			ruling.Rules[i].Escalated = earlier.Rules[at].Escalated
		} else {
			ruling.Widened = database.Now()
		}
	}

	ruled := *action
	ruled.Ruling = ruling
	panel, err := actionlog.PanelOf(ctx, tx, app, &ruled)
	if err != nil {
		return nil, err
	}
	for i := len(ruling.Approvals) - 1; i >= 0; i-- {
		if able, err := sees(panel.People[ruling.Approvals[i].By]); err != nil {
			return nil, err
		} else if !able {
			ruling.Approvals = slices.Delete(ruling.Approvals, i, i+1)
		}
	}
	tally := panel.Tally()
	ruling.Approvals, ruling.Missing = tally.Approvals, tally.Missing()
	return ruling, nil
}

// requesters lists those who asked for an action, by any chain of playbooks, or edited what a rule reads.
func (m Matched) requesters(ctx context.Context, tx *database.Tx, action *models.Action, unsaved []*models.Decision) ([]uuid.UUID, error) {
	people, err := actionlog.Behind(ctx, tx, action)
	if err != nil || action.OriginalArguments == "" {
		return people, err
	}
	decisions, err := actionlog.DecisionsOf(ctx, tx, action.UID)
	for _, d := range append(decisions, unsaved...) {
		if d.Verb == models.Edit && m.read(d.Touched) && !slices.Contains(people, d.PersonUID) {
			people = append(people, d.PersonUID)
		}
	}
	return people, err
}

// read reports whether a rule reads what an edit has touched. Where that is not known, it may have been anything.
func (m Matched) read(touched *models.Touched) bool {
	return touched == nil || slices.ContainsFunc(m, func(f policy.Finding) bool {
		return f.Broken != nil || slices.ContainsFunc(touched.Arguments, f.ReadsArgument) ||
			slices.ContainsFunc(f.Columns(), func(id catalog.ID) bool { return slices.Contains(touched.Columns, int32(id)) })
	})
}

// owners finds the people whom a finding's rows name and who can decide, and reports whether any row names nobody such.
func owners(ctx context.Context, tx *database.Tx, f policy.Finding, sees func(*models.Person) (bool, error)) (found []uuid.UUID, unowned bool, err error) {
	if len(f.Owners) == 0 {
		return nil, f.Owner != "", nil
	}
	var people []*models.Person
	names := slices.Collect(maps.Keys(f.Owners))
	if err := tx.Gorm(ctx).Order("uid").Find(&people, "email IN ? OR uid::text IN ?", names, names).Error; err != nil {
		return nil, false, err
	}
	left := maps.Clone(f.Owners)
	for _, person := range people {
		if able, err := sees(person); err != nil {
			return nil, false, err
		} else if able {
			found = append(found, person.UID)
			delete(left, person.Email)
			delete(left, person.UID.String())
		}
	}
	return found, len(left) > 0, nil
}
