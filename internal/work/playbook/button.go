package playbook

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/data/tables"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// ErrNoPlaybook answers for a playbook that does not exist, or that the caller may not start.
var ErrNoPlaybook = fault.New(fault.NotFound, "There is no such playbook.")

// Buttons lists the playbooks that a person may start on a row of a table or, with no table, on their own.
func Buttons(viewer *policy.Access, table string) (playbooks []*catalog.Playbook) {
	for _, p := range viewer.App.Playbooks {
		if p.Trigger.Type == catalog.UserTriggered && p.Trigger.Collection == table && !p.Paused && viewer.Allows(policy.RunPlaybook(p.Name)) {
			playbooks = append(playbooks, p)
		}
	}
	return playbooks
}

// Start fires a playbook for a person, on a row that they may get if it is about one.
func (s *Service) Start(ctx context.Context, viewer *policy.Access, name, record string) (uuid.UUID, error) {
	playbook := viewer.App.Playbook(name)
	switch {
	case playbook == nil || !viewer.Allows(policy.RunPlaybook(name)):
		return uuid.Nil, ErrNoPlaybook
	case playbook.Paused:
		return uuid.Nil, fault.New(fault.Conflict, "The playbook is paused.")
	case playbook.Trigger.Type == catalog.Webhook:
		return uuid.Nil, fault.New(fault.Conflict, "This playbook needs a webhook's body, so it cannot be started by hand.")
	case record == "" && playbook.Trigger.Collection != "":
		return uuid.Nil, fault.Field("record_uid", "is required: this playbook runs on a row of %s", playbook.Trigger.Collection)
	case record != "" && playbook.Trigger.Collection == "":
		return uuid.Nil, fault.Field("record_uid", "must be left out: this playbook runs on no row")
	}
	person := viewer.Person
	run := &models.Run{PersonUID: &person.UID, Cause: models.Cause{Text: person.Email + " started it.", Email: person.Email}}
	err := s.DB.Transact(ctx, func(tx *database.Tx) (err error) {
		run.Depth = 0 // start counts it up, and a deadlock runs this again
		if record != "" {
			if run.Cause.Record, err = recordFor(ctx, tables.Session{DB: tx, Now: database.Now()}, viewer, playbook, record); err != nil {
				return err
			}
		}
		if _, err := start(ctx, tx, viewer.App, playbook, run); err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, audit.Actor{Person: person},
			audit.Entry{App: &viewer.App.UID, Act: "playbook.run", Summary: "start the playbook " + name, Details: []string{run.UID.String()}})
	})
	return run.UID, err
}

// recordFor returns a row as the playbook's agent sees it, provided that the person may get it too.
func recordFor(ctx context.Context, session tables.Session, viewer *policy.Access, playbook *catalog.Playbook, uid string) (string, error) {
	access := accessOf(viewer.App, playbook)
	if access == nil || triggerView(access) == nil {
		return "", fault.New(fault.Conflict, "The playbook's agent no longer exists, or may not read its table.")
	}
	view := triggerView(access)
	uid, err := catalog.UID().Parse(uid)
	if err != nil {
		return "", fault.Field("record_uid", "%v", err)
	}
	if own, err := (scope{}).reading(ctx, session).fetch(viewer.View(view.Table), uid); err != nil || !own.Given() {
		return "", cmp.Or(err, error(tables.ErrNoRow(view.Table)))
	}
	rows, err := session.Rows(ctx, view, uid)
	if err == nil && rows[uid] == nil {
		err = fault.New(fault.Forbidden, "The playbook's agent may not read this row.")
	}
	return rowJSON(view, rows[uid]).String(), err
}
