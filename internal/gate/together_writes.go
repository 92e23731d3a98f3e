package gate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/models"
)

// Agents' writes of one row that come at the same time share a transaction. Each
// write is journaled under its own action, and each call is assessed alone, as on the path in path.go.
//
// The transaction commits only if every call in it runs. After anything else (an error, a hold, a repeat, a short wait
// for a lock) it is rolled back, and each call takes that path by itself.

// maxSharedArguments is the size of the largest call that shares a transaction. No call's claim on memory covers that.
const maxSharedArguments = 16 << 10

var errApart = errors.New("the writes cannot commit together")

// sharedWrite is a call in a shared transaction.
type sharedWrite struct {
	*call
	start toolbox.Start
	// fresh is its action as it was before it joined.
	fresh models.Action

	trial  trial
	repeat *actionlog.RepeatCheck
	finish toolbox.Finish
	// marked is to be called once the transaction has committed.
	marked func()
}

// sharedWrite returns a prepared call as one, or nil if it must go alone or would most likely be held.
func (c *call) sharedWrite() *sharedWrite {
	if c.tool.Split == nil || c.rights.Agent == nil || c.rights.Playbook != nil || len(c.request.Arguments) > maxSharedArguments ||
		!c.rights.Usually(c.tool.Kind, c.tool.Risk).Runs {
		return nil
	}
	start := c.tool.Split(c.arguments)
	if start == nil {
		return nil
	}
	return &sharedWrite{call: c, start: start, fresh: *c.action}
}

// writeTogether commits a call with others. It returns errApart if nothing was written, and the call must go alone.
func (c *call) writeTogether() error {
	w := c.sharedWrite()
	if w == nil {
		return errApart
	}
	err := c.together.writes.For(c.rights.App.UID).Join(w, c.together.write)
	if errors.Is(err, errApart) {
		*c.action, c.used = w.fresh, nil
	} else if err == nil {
		w.marked()
	}
	return err
}

func (t *together) write(ctx context.Context, calls []*sharedWrite) error {
	leave, err := t.traffic.enterTogether(ctx)
	if err != nil {
		return err
	}
	defer leave()
	attempt := func(tx *database.Tx) (err error) {
		defer func() {
			if recover() != nil {
				err = errApart // the call that panics does so again, alone, and is reported then
			}
		}()
		writes, err := t.start(ctx, tx, calls)
		if err != nil {
			return err
		}
		return concludeTogether(ctx, tx, calls, writes)
	}
	for again := true; again; again = errors.Is(err, tables.ErrTriggers) { // each table says so once
		err = t.db.Pipeline(ctx, attempt)
	}
	if err != nil && !errors.Is(err, database.ErrCommit) {
		return errApart
	}
	return err
}

// start runs the calls' statements, as a rule in one round trip, and returns what each action has written.
func (t *together) start(ctx context.Context, tx *database.Tx, calls []*sharedWrite) (map[uuid.UUID][]delta.Change, error) {
	app, began := calls[0].rights.App, time.Now()
	repeats := make([]*actionlog.RepeatCheck, len(calls))
	for i, w := range calls {
		*w.action, w.trial = w.fresh, trial{began: began} // the transaction may be run again
		w.repeat = w.repeatCheck()
		if w.rights.App.Version != app.Version || slices.ContainsFunc(repeats[:i], w.repeat.SharesKey) {
			return nil, errApart
		}
		repeats[i] = w.repeat
	}
	var opening pgx.Batch
	opening.Queue(impatient)
	apps.Pin(&opening, tx, app, errApart)
	actionlog.AskRepeats(&opening, repeats...)
	if err := tx.Queue(ctx, &opening); err != nil {
		return nil, err
	}
	shared := tables.NewTogether(tx, app.UID, &t.triggered)
	for _, w := range calls {
		if err := w.begin(ctx, tx, shared); err != nil {
			return nil, err
		}
	}
	return shared.Close(ctx)
}

// begin queues the call's write.
func (w *sharedWrite) begin(ctx context.Context, tx *database.Tx, shared *tables.Together) (err error) {
	if err := w.askMarks(ctx, tx, &w.trial.marks); err != nil {
		return err
	}
	call := w.toolCall(tx)
	call.Together, shared.Action = shared, w.action.UID
	w.finish, err = w.start(ctx, call)
	return err
}

// concludeTogether keeps and logs each call, if all of them may run.
func concludeTogether(ctx context.Context, tx *database.Tx, calls []*sharedWrite, writes map[uuid.UUID][]delta.Change) error {
	// A limit or a rule that follows a reference would find another call's update there, which it must not be judged by.
	if len(calls) > 1 && slices.ContainsFunc(calls, func(w *sharedWrite) bool { return w.tool.Op != catalog.Create }) {
		tx.RowsBarred = errApart
	}
	// More than one write means that somebody has given a table a trigger, which may have touched any row.
	if slices.ContainsFunc(calls, func(w *sharedWrite) bool { return w.repeat.Exists() || len(writes[w.action.UID]) != 1 }) {
		return errApart
	}
	var entries []actionlog.Written
	for _, w := range calls {
		own := writes[w.action.UID]
		if err := w.conclude(ctx, tx, own); err != nil {
			return err
		}
		if len(w.rights.Agent.Budgets) == 0 {
			entries = append(entries, actionlog.Written{Action: w.action, Writes: own})
		} else if err := actionlog.Insert(ctx, tx, w.action); err != nil { // the next call's budget may be measured from the log
			return err
		}
	}
	return actionlog.InsertHashed(ctx, tx, entries)
}

func (w *sharedWrite) conclude(ctx context.Context, tx *database.Tx, writes []delta.Change) (err error) {
	t := &w.trial
	if t.outcome, err = w.finish(); err != nil {
		return err
	}
	if err := w.assess(ctx, tx, t, delta.Net(writes), nil); err != nil {
		return err
	} else if !t.verdict.Runs {
		return errApart
	}
	w.action.Reason = t.verdict.Reason
	if err := w.keep(ctx, tx, *t); err != nil {
		return err
	}
	if err := w.repeat.Bind(ctx, tx, w.action); err != nil {
		return err
	}
	w.marked, err = w.markWith(ctx, tx)
	return err
}
