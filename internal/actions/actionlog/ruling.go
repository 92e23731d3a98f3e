package actionlog

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/platform/database"
	"remit/models"
)

// PanelOf returns the panel of an action that rules hold, with its people, and any more, as they are now.
func PanelOf(ctx context.Context, db database.Querier, app *catalog.App, action *models.Action, more ...uuid.UUID) (policy.Panel, error) {
	panel := policy.Panel{App: app, Action: action, Now: database.Now(), People: map[uuid.UUID]*models.Person{}}
	concerned := append(panel.Concerned(), more...)
	if len(concerned) == 0 {
		return panel, nil
	}
	rows, _ := db.Query(ctx, "SELECT uid, email, admin, disabled FROM remit.people WHERE uid = ANY($1)", concerned) // ForEachRow reports the error
	var person models.Person
	_, err := pgx.ForEachRow(rows, []any{&person.UID, &person.Email, &person.Admin, &person.Disabled}, func() error {
		panel.People[person.UID] = new(person)
		return nil
	})
	return panel, err
}

// Behind lists the person for whom an action was made and, through any chain of playbooks, whoever started its run or
// made or edited a write that fired one.
func Behind(ctx context.Context, db database.Querier, action *models.Action) (people []uuid.UUID, err error) {
	if action.RunUID == nil {
		if action.PersonUID != nil {
			people = append(people, *action.PersonUID)
		}
		return people, nil
	}
	rows, _ := db.Query(ctx, `
		WITH RECURSIVE chain (run) AS (
			SELECT $1::uuid
			UNION SELECT a.run_uid FROM chain JOIN remit.runs r ON r.uid = run JOIN remit.actions a ON a.uid = r.action_uid)
		SELECT DISTINCT person FROM chain JOIN remit.runs r ON r.uid = run, LATERAL (
			VALUES ($2::uuid), (r.person_uid)
			UNION ALL SELECT person_uid FROM remit.actions WHERE uid = r.action_uid
			UNION ALL SELECT person_uid FROM remit.decisions WHERE action_uid = r.action_uid AND verb = 'edit') behind (person)
		WHERE person IS NOT NULL ORDER BY person`, action.RunUID, action.PersonUID) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowTo[uuid.UUID])
}

// LockWaiting locks an app's held actions, questions aside, and its work outside the database that has not begun to
// leave. It returns their uids.
func LockWaiting(ctx context.Context, tx *database.Tx, app uuid.UUID) (uids []uuid.UUID, err error) {
	err = tx.Gorm(ctx).Raw(`SELECT uid FROM remit.actions WHERE app_uid = ? AND status IN ('pending', 'running') AND kind NOT IN ('question', 'slow_read')
		AND NOT EXISTS (SELECT FROM remit.sends WHERE action_uid = uid) AND NOT `+begunSQL("actions.uid")+` ORDER BY uid FOR UPDATE`, app).Scan(&uids).Error
	return uids, err
}

// LockUnescalated locks some of the actions that a rule has held since before a time, and that it has not escalated. It
// passes over one that is being decided. They come as headers.
func LockUnescalated(ctx context.Context, tx *database.Tx, app uuid.UUID, rule string, before time.Time) (actions []*models.Action, err error) {
	err = tx.Gorm(ctx).Raw("SELECT "+header.columns+` FROM remit.actions WHERE status = 'pending' AND app_uid = ? AND created_at <= ?
		AND ruling @> ? AND NOT ruling @> ? ORDER BY uid LIMIT 200 FOR UPDATE SKIP LOCKED`,
		app, before, holding(models.RuleMatch{Name: rule}), holding(models.RuleMatch{Name: rule, Escalated: true})).Scan(&actions).Error
	return actions, err
}

// holding is the JSON that the ruling of an action contains if a rule holds it.
func holding(match models.RuleMatch) string {
	text, _ := json.Marshal(models.Ruling{Rules: []models.RuleMatch{match}}) // plain data cannot fail
	return string(text)
}

// SetRuling stores the ruling of a held action that tx has locked.
func SetRuling(ctx context.Context, tx *database.Tx, action uuid.UUID, ruling *models.Ruling) error {
	_, err := tx.Exec(ctx, "UPDATE remit.actions SET ruling = $2 WHERE uid = $1 AND status = 'pending'", action, ruling)
	return err
}

// heldBy finds, in the reason for which an action waits, the sentence about rules.
var heldBy = regexp.MustCompile(`^(The rules? .+? holds? it|` + noLongerHeld + `)\.`)

const noLongerHeld = "A rule held it and no longer does, but what has been held waits for a person"

// Reword makes the reason for which an action waits follow its ruling. Any other reason stays, after that.
func Reword(action *models.Action) {
	others := strings.TrimSpace(heldBy.ReplaceAllString(action.Reason, ""))
	switch {
	case action.Ruling != nil:
		action.Reason = strings.TrimSpace(policy.HeldBy(action.Ruling.Names()) + " " + others)
	case others == "" || strings.HasPrefix(others, restoredWarning):
		action.Reason = strings.TrimSpace(noLongerHeld + ". " + others)
	default:
		action.Reason = others
	}
}

// heldForSize finds a first sentence that goes by what the call would do, and so may not outlast an edit.
var heldForSize = regexp.MustCompile(`^It (is \w+ risk|touches more than|would pass a budget|reaches rows beyond)[^.]*\.|^Its messages leave[^.]*\.|^` + noLongerRisky)

const noLongerRisky = "As it has been changed it would run unasked, but what has been held waits for a person."

// Rejudge makes the reason for which an action waits follow the verdict on its latest trial.
func Rejudge(action *models.Action, verdict policy.Verdict) {
	if verdict.Runs {
		verdict.Reason = noLongerRisky
	}
	action.Reason = heldForSize.ReplaceAllLiteralString(action.Reason, verdict.Reason)
}

// Rerule is SetRuling for a ruling that may name other rules than before.
func Rerule(ctx context.Context, tx *database.Tx, action *models.Action, ruling *models.Ruling) error {
	action.Ruling = ruling
	Reword(action)
	_, err := tx.Exec(ctx, "UPDATE remit.actions SET ruling = $2, reason = $3 WHERE uid = $1 AND status = 'pending'", action.UID, ruling, action.Reason)
	return err
}

// VoidApprovals takes a person's approvals off every held action.
func VoidApprovals(ctx context.Context, tx *database.Tx, person uuid.UUID) error {
	var held []*models.Action
	err := tx.Gorm(ctx).Raw("SELECT uid, ruling FROM remit.actions WHERE status = 'pending' AND ruling @> ? ORDER BY uid FOR UPDATE", approvedBy(person)).Scan(&held).Error
	for i := 0; err == nil && i < len(held); i++ {
		ruling := held[i].Ruling
		ruling.Approvals = slices.DeleteFunc(ruling.Approvals, func(approval models.Approval) bool { return approval.By == person })
		ruling.Missing++
		err = SetRuling(ctx, tx, held[i].UID, ruling)
	}
	return err
}

// UndoWaits reports whether the undo of another action is held that wrote one of this one's rows.
func UndoWaits(ctx context.Context, db database.Querier, action *models.Action) (waits bool, err error) {
	err = db.QueryRow(ctx, `SELECT EXISTS (
		SELECT FROM remit.actions held JOIN remit.journal theirs ON theirs.action_uid = held.undoes_uid JOIN remit.journal own USING (table_id, row_uid)
		WHERE held.status = 'pending' AND held.app_uid = $1 AND held.undoes_uid <> $2 AND own.action_uid = $2)`, action.AppUID, action.UID).Scan(&waits)
	return waits, err
}

// WritersSQL selects, for journal.Scan, the actions of the app $1 whose writes committed after $2.
const WritersSQL = `SELECT uid, coalesce(decided_at, created_at) AS at, agent_uid, ruling FROM remit.actions
	WHERE app_uid = $1 AND row_count > 0 AND status IN ('executed', 'undone', 'running') AND coalesce(decided_at, created_at) > $2`

// EachCall visits, oldest first, an app's calls of some tools since a time, and the changesets that may hold one.
// Those that were refused or pruned are left out. visit must not use db.
func EachCall(ctx context.Context, db database.Querier, app uuid.UUID, tools []string, since time.Time, visit func(*models.Action)) error {
	rows, _ := db.Query(ctx, `
		SELECT uid, agent_uid, tool, kind, arguments, recipients, created_at FROM remit.actions
		WHERE app_uid = $1 AND uid >= $3 AND status <> 'refused' AND pruned_at IS NULL AND changeset_uid IS NULL
			AND (tool = ANY($2) OR kind = 'changeset' AND EXISTS (SELECT FROM unnest($2::text[]) name WHERE strpos(arguments, '"' || name || '"') > 0))
		ORDER BY uid`, app, tools, models.UIDAt(since)) // ForEachRow reports the error
	var a models.Action
	_, err := pgx.ForEachRow(rows, []any{&a.UID, &a.AgentUID, &a.Tool, &a.Kind, &a.Arguments, &a.Recipients, &a.CreatedAt}, func() error {
		visit(&a)
		a = models.Action{}
		return nil
	})
	return err
}
