package playbook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"remit/internal/access/catalog"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

type schedule struct {
	cron.Schedule
	line string
	zone *time.Location
}

func scheduleOf(app *catalog.App, trigger catalog.Trigger) (s schedule, err error) {
	s.line = strings.TrimSpace(trigger.Cron)
	if s.zone, err = catalog.ParseZone(cmp.Or(trigger.Timezone, app.Timezone)); err != nil {
		return s, fault.Field("timezone", "%v", err)
	}
	if s.Schedule, err = cron.ParseStandard(s.line); err != nil || strings.Contains(s.line, "TZ=") || strings.HasPrefix(s.line, "@every") {
		return s, fault.Field("cron", `%s is not a cron line of minute, hour, day, month and weekday, such as "30 8 * * 1-5": %v`, fault.Quote(s.line), cmp.Or(err, errOwnKey))
	}
	if s.next(time.Now()).IsZero() {
		return s, fault.Field("cron", "%s names a day that never comes", fault.Quote(s.line))
	}
	return s, nil
}

var errOwnKey = errors.New("the zone has a key of its own, and @every is not supported")

func (s schedule) next(after time.Time) time.Time { return s.Next(after.In(s.zone)) }

// once names a firing. A time of day comes twice in the night that the clocks go back, and must fire once; a line
// that fires every hour goes on through both.
func (s schedule) once(at time.Time) *string {
	if fields := strings.Fields(s.line); s.line == "@hourly" || (len(fields) > 1 && fields[1] == "*") {
		return new(at.UTC().Format(time.RFC3339))
	}
	return new(at.In(s.zone).Format("2006-01-02 15:04"))
}

func (s schedule) cause(at time.Time) models.Cause {
	return models.Cause{Text: "Its schedule fired at " + at.In(s.zone).Format("2006-01-02 15:04 MST") + "."}
}

// FireSchedules starts the runs that are due at a time. After a time with no server, a playbook fires once, not once
// for each time that it missed.
func (s *Service) FireSchedules(ctx context.Context, now time.Time) error {
	all, err := s.Apps.List(ctx)
	for _, app := range all {
		if !slices.ContainsFunc(app.Playbooks, func(p *catalog.Playbook) bool { return p.Trigger.Type == catalog.Schedule }) {
			continue
		}
		states, err := s.States(ctx, app)
		for _, playbook := range app.Playbooks {
			if err == nil && playbook.Trigger.Type == catalog.Schedule {
				err = s.fire(ctx, app, playbook, states[playbook.Name], now)
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *Service) fire(ctx context.Context, app *catalog.App, playbook *catalog.Playbook, state models.PlaybookState, now time.Time) error {
	times, err := scheduleOf(app, playbook.Trigger)
	if err != nil {
		return report(ctx, s.DB.Pool, app, playbook, err.Error())
	}
	// A schedule that is new, changed or resumed counts from now.
	spec := fmt.Sprint(times.line, " ", times.zone, " ", playbook.Paused)
	known := state.Schedule == spec && state.NextAt != nil
	if known && (playbook.Paused || state.NextAt.After(now)) {
		return nil
	}
	return s.DB.Transact(ctx, func(tx *database.Tx) error {
		_, err := tx.Exec(ctx, `
			INSERT INTO remit.playbook_states (app_uid, playbook, schedule, next_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (app_uid, playbook) DO UPDATE SET schedule = $3, next_at = $4`, app.UID, playbook.Name, spec, times.next(now))
		if err == nil && known {
			_, err = start(ctx, tx, app, playbook, &models.Run{Once: times.once(*state.NextAt), Cause: times.cause(*state.NextAt)})
		}
		return err
	})
}
