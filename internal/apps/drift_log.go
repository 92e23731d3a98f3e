package apps

import (
	"context"
	"log/slog"
	"strings"
)

// LogDrift returns work for a server to repeat. It logs each table that has drifted, and that has stopped, whichever
// process noticed that.
func (s *Store) LogDrift(logger *slog.Logger) func(context.Context) error {
	type name struct{ app, table string }
	logged := map[name]string{}
	return func(ctx context.Context) error {
		all, err := s.List(ctx)
		if err != nil {
			return err
		}
		drifted := map[name]string{}
		for _, app := range all {
			for _, table := range app.Tables {
				if !table.Drifted() {
					continue
				}
				at, drift := name{app.Slug, table.Name}, strings.Join(table.Source.Drift, "; ")
				if drifted[at] = drift; logged[at] != drift {
					logger.WarnContext(ctx, "an attached table's schema has changed", "app", at.app, "table", at.table, "drift", drift, "meanwhile", table.Consequence())
				}
			}
		}
		for at := range logged {
			if drifted[at] == "" {
				logger.InfoContext(ctx, "an attached table no longer differs from what is accepted", "app", at.app, "table", at.table)
			}
		}
		logged = drifted
		return nil
	}
}
