package playbook

import (
	"context"
	"errors"
)

// FetchEvents is one round of FollowSources.
func (s *Service) FetchEvents(ctx context.Context) error {
	watchers, err := s.watchers(ctx)
	for source, apps := range watchers {
		err = errors.Join(err, s.fetch(ctx, source, apps))
	}
	return err
}
