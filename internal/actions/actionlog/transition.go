package actionlog

import (
	"context"
	"fmt"
	"slices"

	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// moves lists, for each status, those that an action may have next. A status that is missing is final.
var moves = map[models.Status][]models.Status{
	models.Pending: {
		models.Pending,  // edited, or its effect has changed
		models.Executed, // approved or answered; a question that nobody answers ends so too
		models.Running,  // approved, with work to do outside the database, or a source yet to commit
		models.Failed,   // approved, but it can no longer run
		models.Skipped, models.Expired, models.Cancelled,
	},
	models.Running: {
		models.Running, // an attempt failed, and another will follow
		models.Pending, // its source did not commit the approved write
		models.Refused, // nor a playbook's, which is taken again
		models.Undone,  // a delayed message is recalled
		models.Executed, models.Failed, models.Unknown, models.Cancelled,
	},
	models.Executed: {
		models.Undone,
		models.Executed,                  // of two undos of it, the second is taken back as well
		models.Running, models.Cancelled, // a message that no provider took is sent again, or withdrawn
	},
	models.Undone: {
		models.Executed, // its undo is undone
		models.Undone,   // an earlier undo of it stands again
	},
	// A person says that it arrived, gives up on it, or sends it again.
	models.Unknown: {models.Executed, models.Failed, models.Running},
	models.Failed:  {models.Running}, // a message is sent again
}

func checkMove(from, to models.Status) error {
	if !slices.Contains(moves[from], to) {
		return fmt.Errorf("an action that is %s cannot become %s", from, to)
	}
	return nil
}

// Transition stores an action that tx has locked, if it may move to its status from the one that it had. Once it has
// been settled, only its status, result, error and UndoneByUID may change: the rest is sealed.
func Transition(ctx context.Context, tx *database.Tx, action *models.Action, from models.Status) error {
	if err := checkMove(from, action.Status); err != nil {
		return err
	}
	columns := []string{"*"}
	if from.Settled() {
		if err := amendSeal(ctx, tx, action.UID); err != nil {
			return err
		}
		columns = []string{"status", "result", "error", "undone_by_uid"}
	}
	saved := tx.Gorm(ctx).Select(columns).Where("status = ?", from).Updates(action)
	if saved.Error == nil && saved.RowsAffected != 1 {
		return fault.New(fault.Conflict, "The action is no longer %s.", from)
	}
	return saved.Error
}

// bulkTransition is Transition for all the unsettled actions of one status that meet a condition, in one statement.
type bulkTransition struct {
	from, to models.Status
	// questionsTo, if set, is where questions go instead.
	questionsTo models.Status
	// set is SQL for the other columns that change, and where for the condition.
	set, where string
	// skipLocked passes over the actions that others have locked.
	skipLocked bool
}

func (b bulkTransition) run(ctx context.Context, db database.Querier, args ...any) error {
	if b.from.Settled() {
		return fmt.Errorf("actions that are %s are sealed, so they move one by one", b.from)
	}
	if err := checkMove(b.from, b.to); err != nil {
		return err
	}
	to, where := fmt.Sprintf("'%s'", b.to), fmt.Sprintf("status = '%s' AND (%s)", b.from, b.where)
	if b.questionsTo != "" {
		if err := checkMove(b.from, b.questionsTo); err != nil {
			return err
		}
		to = fmt.Sprintf("CASE WHEN kind = '%s' THEN '%s' ELSE %s END", models.KindQuestion, b.questionsTo, to)
	}
	if b.skipLocked {
		// As an array they are found once. In a plan made while the log was short, a join would look again for each entry.
		where = "uid = ANY(ARRAY(SELECT uid FROM remit.actions WHERE " + where + " FOR UPDATE SKIP LOCKED))"
	}
	_, err := db.Exec(ctx, "UPDATE remit.actions SET status = "+to+", "+b.set+" WHERE "+where, args...)
	return err
}
