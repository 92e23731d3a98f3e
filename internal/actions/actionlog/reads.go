package actionlog

import (
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"gorm.io/gorm"

	"remit/internal/platform/database"
	"remit/models"
)

// Most entries are plain reads: they ran at once, changed nothing and left no result. They are stored narrowly, in
// remit.reads, and are read back as actions like any other.

// plain reports whether remit.reads can hold all of an action.
func plain(a *models.Action) bool {
	return a.Kind.Is().ReadOnly && a.Status == models.Executed && a.Risk == models.Low && a.Revision == 1 &&
		a.Result == "" && a.Error == nil && a.Preview == nil && a.Fingerprint == nil && a.ExpiresAt == nil && a.Named == nil && a.Ruling == nil &&
		a.Scope == nil && a.Used == nil && a.Playbook == "" && a.RunUID == nil && a.Step == "" && a.Bindings == nil && a.InputTokens == 0 && a.OutputTokens == 0
}

// newReads are plain reads on their way into the log, column by column, with the hashes for their seals.
type newReads struct {
	uids, readers                       []uuid.UUID
	keys                                []*uuid.UUID
	times                               []time.Time
	conversations, arguments, reasoning []string
	entries, payloads                   []byte
}

func (n *newReads) add(e *Entry) {
	a := e.action
	n.uids, n.readers, n.times = append(n.uids, a.UID), append(n.readers, e.reader), append(n.times, a.CreatedAt)
	n.conversations, n.arguments, n.reasoning = append(n.conversations, a.Conversation), append(n.arguments, a.Arguments), append(n.reasoning, a.Reasoning)
	n.keys = append(n.keys, a.KeyUID)
	n.entries, n.payloads = append(n.entries, e.entryHash...), append(n.payloads, e.payloadHash...)
}

// queue adds to a batch the statement that logs the reads. It affects no row unless their app is still at that version.
func (n *newReads) queue(batch *pgx.Batch, under appVersion) *pgx.QueuedQuery {
	return batch.Queue(`
		WITH current AS (SELECT FROM remit.apps WHERE uid = $1 AND version = $2 AND `+notForgone+`), logged AS (
			INSERT INTO remit.reads (uid, reader, created_at, conversation, arguments, reasoning, key_uid)
			SELECT r.* FROM current, unnest($3::uuid[], $4::uuid[], $5::timestamptz[], $6::text[], $7::text[], $8::text[], $11::uuid[]) r)
		INSERT INTO remit.unsealed (hashed, entries, payloads) SELECT $3, $9, $10 FROM current`,
		under.app, under.version, n.uids, n.readers, n.times, n.conversations, n.arguments, n.reasoning, n.entries, n.payloads, n.keys)
}

// readColumns gives a row of remit.reads, joined to its reader, all the columns of an action.
var readColumns = database.ColumnsOrZero[models.Action](
	"uid created_at pruned_at conversation arguments reasoning key_uid app_uid agent_uid agent person_uid person via tool kind summary reason sight",
	map[string]string{"status": "'executed'::text", "risk": "'low'::text", "revision": "1"})

var (
	readsSQL = "SELECT " + readColumns + " FROM remit.reads JOIN remit.readers USING (reader)"
	// EntriesSQL is a table of all entries, plain reads included. It needs an alias.
	EntriesSQL = "(SELECT " + database.Columns[models.Action](nil) + " FROM remit.actions UNION ALL " + readsSQL + ")"
)

// takeRead returns the plain read that has a uid.
func takeRead(db *gorm.DB, uid uuid.UUID) (*models.Action, error) {
	var found []*models.Action
	if err := db.Raw(readsSQL+" WHERE uid = ?", uid).Scan(&found).Error; err != nil {
		return nil, err
	} else if len(found) == 0 {
		return nil, ErrNoAction
	}
	return found[0], nil
}

// newestReads returns, newest first, the last count plain reads between two uids that narrow keeps. It takes each
// reader's from the index, so a filter that finds little does not read the whole log.
func newestReads(db *gorm.DB, narrow func(*gorm.DB) *gorm.DB, after, before uuid.UUID, count int) (reads []*models.Action, err error) {
	newest := func(each int) error {
		// The index has only the uids' heads. CASE keeps PostgreSQL from counting each condition twice, and expecting too few rows.
		latest := gorm.Expr("SELECT "+readColumns+` FROM remit.readers, LATERAL (
			SELECT * FROM remit.reads WHERE remit.head(reader) = remit.head(readers.reader) AND remit.head(uid) BETWEEN remit.head(?) AND remit.head(?)
				AND CASE WHEN reader = readers.reader THEN uid >= ? AND uid < ? END
			ORDER BY remit.head(uid) DESC, uid DESC LIMIT ?) reads`, after, before, after, before, each)
		return narrow(db.Table("(?) AS actions", latest)).Select(header.columns).Order("uid DESC").Limit(count).Find(&reads).Error
	}
	// If enough readers have read since some time, nothing older than that is needed.
	if err := newest(1); err != nil || len(reads) == 0 {
		return nil, err
	} else if len(reads) == count {
		after = reads[count-1].UID
	}
	err = newest(count)
	return reads, err
}

// merge joins two lists that are each newest first.
func merge(a, b []*models.Action) []*models.Action {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(a, b *models.Action) int { return compareUIDs(b.UID, a.UID) })
	return all
}

func compareUIDs(a, b uuid.UUID) int { return slices.Compare(a[:], b[:]) }
