package apps

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/rename"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// Follower carries a rename to what an app keeps outside its definition, in the transaction of the change.
type Follower func(ctx context.Context, tx *database.Tx, app uuid.UUID, renames *rename.Map) error

// FollowWith must be called before the store changes an app that is in use.
func (s *Store) FollowWith(followers ...Follower) { s.followers = followers }

var (
	// ErrMentioned refuses a rename under Options.SpareScripts. Its plan comes with it, and warns of each script.
	ErrMentioned = errors.New("a script mentions the old name")
	// ErrAtWork is a follower's way to say that a change must wait a moment, and start over.
	ErrAtWork = fault.New(fault.Unavailable, "A playbook that this would change is in the middle of a run. Nothing was changed; try again, or pause it first.")
)

// patience outlasts the lease of a run whose node has died.
const patience = 15 * time.Second

// patiently is Transact, again and again while work is under way that the change would upset. That work may itself be
// waiting for the change's lock.
func (s *Store) patiently(ctx context.Context, change func(*database.Tx) error) error {
	for start := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if err := s.db.Transact(ctx, change); !errors.Is(err, ErrAtWork) || time.Since(start) > patience {
			return err
		}
	}
}

func (s *Store) follow(ctx context.Context, tx *database.Tx, plan *Plan, options Options) error {
	if !plan.renames.Any() || options.DryRun {
		return nil
	}
	if options.SpareScripts && len(plan.mentions()) > 0 {
		return ErrMentioned
	}
	for _, follow := range s.followers {
		if err := follow(ctx, tx, plan.After.UID, plan.renames); err != nil {
			return err
		}
	}
	return nil
}

// mentions warns of each script and query that still holds a name which the change replaces.
func (p *Plan) mentions() (warnings []string) {
	if !p.renames.Any() {
		return nil
	}
	for _, endpoint := range p.After.Endpoints {
		if names := p.renames.Mentions(endpoint.Script); len(names) > 0 {
			warnings = append(warnings, "the script of the endpoint "+endpoint.Name+" mentions "+strings.Join(names, ", ")+", and a rename does not change scripts")
		}
	}
	for _, playbook := range p.After.Playbooks {
		if names := p.renames.Mentions(sqlIn(playbook.Steps)); len(names) > 0 {
			warnings = append(warnings, "the SQL in the playbook "+playbook.Name+" mentions "+strings.Join(names, ", ")+", and a rename does not change SQL")
		}
	}
	return warnings
}

func sqlIn(steps []*catalog.Step) (sql string) {
	for _, step := range steps {
		arguments := step.ParsedArguments()
		sql += " " + arguments.Get("sql").Text + sqlIn(step.Steps)
	}
	return sql
}
