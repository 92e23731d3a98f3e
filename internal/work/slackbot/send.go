package slackbot

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/database"
	"remit/models"
)

// Nodes take turns to send, so Slack's limits hold for all of them together. It allows 50 updates and 50 looks at
// history a minute, one post a second to each person, and several hundred posts a minute.
const (
	// Pace is the least time between two turns, each of which makes at most one update and one look.
	Pace         = 1250 * time.Millisecond
	postsPerTurn = 4
	// A turn looks for new calls for so many people, and checks so many messages.
	peoplePerTurn, checksPerTurn = 10, 20

	// turnTime bounds a turn. After a failed one, rest also lets a post that is in doubt arrive before it is looked for.
	turnTime, rest = 30 * time.Second, 10 * time.Second
	// recheck is how soon a message follows what leaves no stamp on its call, such as a change of rows or roles, and
	// how soon one that was refused is tried again.
	recheck = 30 * time.Second
)

// Send takes a turn if one is due. Its error is what keeps messages from leaving, whichever node has met it.
func (s *Service) Send(ctx context.Context) error {
	w, err := s.workspace(ctx)
	if err != nil || !w.ready() {
		return err
	}
	var until time.Time
	err = s.db.Pool.QueryRow(ctx, "UPDATE remit.slack_state SET next_turn = now() + $1::interval WHERE next_turn <= now() RETURNING next_turn", turnTime+rest).Scan(&until)
	if errors.Is(err, pgx.ErrNoRows) {
		return s.lastProblem(ctx)
	} else if err != nil {
		return err
	}
	t := &turn{Service: s, workspace: w, api: w.client()}
	err = t.run(ctx)
	pause, problem := Pace, ""
	if asked, limited := retryAfter(t.stopped); t.stopped != nil {
		if pause = max(pause, asked); !limited {
			pause = rest
		}
		if ctx.Err() == nil {
			problem = w.explain(t.stopped, "bot")
			err = errors.New(problem)
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second) // a node that stops hands its turn on
	defer cancel()
	_, unsaved := s.db.Pool.Exec(ctx, "UPDATE remit.slack_state SET next_turn = now() + $2::interval, send_problem = $3 WHERE next_turn = $1", until, pause, problem)
	return errors.Join(err, unsaved)
}

func (s *Service) lastProblem(ctx context.Context) error {
	var problem string
	if err := s.db.Pool.QueryRow(ctx, "SELECT send_problem FROM remit.slack_state").Scan(&problem); err != nil || problem == "" {
		return err
	}
	return errors.New(problem)
}

func (t *turn) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, turnTime)
	defer cancel()
	failures := t.discover(ctx)
	due, err := t.due(ctx)
	for _, m := range due {
		if t.stopped == nil {
			failures = errors.Join(failures, t.tend(ctx, m))
		}
	}
	return errors.Join(failures, err)
}

// discover notes a message for each call that has come to wait for someone who decides in Slack.
func (s *Service) discover(ctx context.Context) error {
	var people []*models.Person
	err := s.db.Gorm(ctx).Raw(`
		WITH next AS (UPDATE remit.slack_accounts SET looked_at = now()
			WHERE person_uid IN (SELECT person_uid FROM remit.slack_accounts ORDER BY looked_at LIMIT ?) RETURNING person_uid)
		SELECT p.* FROM remit.people p JOIN next ON person_uid = uid WHERE NOT disabled`, peoplePerTurn).Scan(&people).Error
	for _, person := range people {
		err = errors.Join(err, s.discoverFor(ctx, person))
	}
	return err
}

func (s *Service) discoverFor(ctx context.Context, person *models.Person) error {
	viewers, err := s.gate.Viewers(ctx, person)
	if err != nil {
		return err
	}
	held, err := s.log.HeldFor(ctx, actionlog.Query{Viewers: viewers})
	if err != nil || len(held) == 0 {
		return err
	}
	_, err = s.db.Pool.Exec(ctx, `
		INSERT INTO remit.slack_messages (person_uid, user_id, channel, action_uid)
		SELECT person_uid, user_id, channel, unnest($2::uuid[]) FROM remit.slack_accounts WHERE person_uid = $1
		ON CONFLICT DO NOTHING`, person.UID, database.UIDs(held))
	return err
}

// dueMessage is one that may need posting or updating.
type dueMessage struct {
	models.SlackMessage
	// Current is its action's stamp from before the action is read, so that no change is missed.
	Current string
}

// due lists the posted messages that may be out of date, those that were pressed first, and then one unposted message
// for each of the people who have waited longest. One that was passed over before gives way to the others.
func (s *Service) due(ctx context.Context) (due []*dueMessage, err error) {
	err = s.db.Gorm(ctx).Raw(`
		WITH m AS NOT MATERIALIZED (SELECT *, `+actionlog.StampSQL("m.action_uid")+` AS current, checked_at < now() - ?::interval AS old FROM remit.slack_messages m)
		(SELECT * FROM m WHERE ts <> '' AND (old OR (problem = '' AND (version <> shown_version OR stamp <> current)))
			ORDER BY version = shown_version, stamp = current, checked_at LIMIT ?)
		UNION ALL
		(SELECT first.* FROM (
				SELECT DISTINCT ON (channel) * FROM m WHERE ts = '' AND (old OR (problem = '' AND (stamp = '' OR stamp <> current)))
				ORDER BY channel, problem <> '' OR stamp <> '', action_uid) first
			ORDER BY (SELECT max(posted_at) FROM remit.slack_messages WHERE person_uid = first.person_uid) NULLS FIRST LIMIT ?)`,
		recheck.String(), checksPerTurn, postsPerTurn).Scan(&due).Error
	return due, err
}
