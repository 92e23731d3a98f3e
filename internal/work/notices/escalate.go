package notices

import (
	"context"
	"errors"

	"remit/internal/actions/rules"
)

// Escalate tells those to whom a rule escalates of the calls that have waited long enough.
func (s *Service) Escalate(ctx context.Context) error {
	all, failures := s.Apps.List(ctx)
	for _, app := range all {
		failures = errors.Join(failures, rules.Escalate(ctx, s.DB, app))
	}
	return failures
}
