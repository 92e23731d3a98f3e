package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/internal/platform/lists"
)

// ErrTriggers means that a table has turned out to have triggers beside the journal's. The transaction must be rolled back,
// and may be tried again.
var ErrTriggers = errors.New("the table has triggers of its own")

// Triggered remembers such tables. What a trigger does must be put down to an action, so their rows get a statement each.
// Its zero value is ready to use.
type Triggered struct{ names sync.Map }

// Together is a transaction in which several actions write one row each. Starting a statement or a trigger costs more
// than a row does, so a table's new rows are gathered, and one statement both inserts and journals them.
type Together struct {
	// Action is the one whose write comes next.
	Action uuid.UUID

	tx        *database.Tx
	journal   *journal.Shared
	triggered *Triggered
	gathered  []*newRows
	writes    map[uuid.UUID][]delta.Change
}

// newRows are those of one table, with their actions. view is any of their callers'.
type newRows struct {
	view    *policy.View
	rows    []catalog.Row
	actions []uuid.UUID
}

// NewTogether starts one in a pipelined transaction.
func NewTogether(tx *database.Tx, app uuid.UUID, triggered *Triggered) *Together {
	return &Together{tx: tx, journal: journal.Share(tx, app), triggered: triggered}
}

// gather keeps a new row for Close. What is read back is the journal's image of it.
func (t *Together) gather(ctx context.Context, s Session, view *policy.View, row catalog.Row) Queued {
	i := slices.IndexFunc(t.gathered, func(n *newRows) bool { return n.view.Table.ID == view.Table.ID })
	if i < 0 {
		i, t.gathered = len(t.gathered), append(t.gathered, &newRows{view: view})
	}
	n, action, now := t.gathered[i], t.Action, s.stamp()
	row[catalog.CreatedAtColumn], row[catalog.UpdatedAtColumn] = &now, &now
	n.rows, n.actions = append(n.rows, row), append(n.actions, action)
	return func() ([][]catalog.Cell, error) {
		writes := t.writes[action]
		if len(writes) != 1 || writes[0].Table != view.Table.ID {
			return nil, fmt.Errorf("a new row of %s is not the one write of its action", view.Table.Name)
		}
		readable, err := s.Readable(ctx, view.Access, writes)
		if err != nil || !readable[0] || !view.Readable() {
			return nil, err
		}
		s.use(view.Open...)
		return [][]catalog.Cell{lists.Map(view.Open, func(c *catalog.Column) catalog.Cell { return writes[0].After[c.ID] })}, nil
	}
}

// Close sends what is queued and gathered, and returns each action's writes. Any later write fails.
func (t *Together) Close(ctx context.Context) (_ map[uuid.UUID][]delta.Change, err error) {
	for _, n := range t.gathered {
		queue := t.queueAll
		app, table := n.view.Access.App, n.view.Table
		if _, triggered := t.triggered.names.Load(storedName(app, table)); triggered || app.Watches(table) {
			queue = t.queueEach
		}
		if err := queue(ctx, n); err != nil {
			return nil, err
		}
	}
	t.writes, err = t.journal.Close(ctx)
	return t.writes, err
}

// queueAll writes the rows in one statement, which fails Close with ErrTriggers if it must not stand.
func (t *Together) queueAll(ctx context.Context, n *newRows) error {
	if err := t.journal.Bypass(ctx, n.actions); err != nil {
		return err
	}
	st, app, table := Session{}.on(n.view), n.view.Access.App, n.view.Table
	uids := lists.Map(n.rows, func(row catalog.Row) string { return *row[catalog.UIDColumn] })
	sql := fmt.Sprintf(`
		WITH added AS (%s WHERE NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = %s::regclass AND NOT tgisinternal AND tgname <> %s) RETURNING t.*)
		INSERT INTO remit.journal (action_uid, table_id, row_uid, after)
		SELECT (%s::uuid[])[array_position(%s::text[], t.uid::text)], %d, t.uid, %s FROM added t`,
		st.insert(n.rows), literal(st.table()), literal(journalTrigger), st.param(n.actions), st.param(uids), table.ID, imageSQL(app, table, "t"))
	var batch pgx.Batch
	batch.Queue(st.versioned(sql), st.args[1:]...).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() > 0 {
			return nil
		}
		t.triggered.names.Store(st.table(), nil)
		return ErrTriggers
	})
	return t.tx.Queue(ctx, &batch)
}

// queueEach writes the rows one by one, each under its action.
func (t *Together) queueEach(ctx context.Context, n *newRows) error {
	for i, action := range n.actions {
		if err := t.journal.Open(ctx, action); err != nil {
			return err
		}
		var batch pgx.Batch
		st := Session{}.on(n.view)
		sql := st.insert(n.rows[i : i+1])
		batch.Queue(st.versioned(sql), st.args[1:]...)
		if err := t.tx.Queue(ctx, &batch); err != nil {
			return err
		}
	}
	return nil
}
