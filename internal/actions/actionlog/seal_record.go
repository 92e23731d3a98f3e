package actionlog

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/models"
)

// Every JSON name and the order of every field in this file is part of a stored format.

// entry is the part of an action that never changes once it is settled, and is kept for good.
type entry struct {
	UID          uuid.UUID   `json:"uid"`
	CreatedAt    time.Time   `json:"created_at"`
	AppUID       *uuid.UUID  `json:"app_uid,omitempty"`
	AgentUID     *uuid.UUID  `json:"agent_uid,omitempty"`
	Agent        string      `json:"agent,omitempty"`
	PersonUID    *uuid.UUID  `json:"person_uid,omitempty"`
	Person       string      `json:"person,omitempty"`
	Via          models.Via  `json:"via"`
	Conversation string      `json:"conversation,omitempty"`
	Tool         string      `json:"tool"`
	Summary      string      `json:"summary,omitempty"`
	Risk         models.Risk `json:"risk,omitempty"`
	Reason       string      `json:"reason,omitempty"`
	RowCount     int         `json:"row_count"`
	Revision     int         `json:"revision"`
	Edited       bool        `json:"edited,omitempty"`
	Sight        string      `json:"sight,omitempty"`
	OwnerUID     *uuid.UUID  `json:"owner_uid,omitempty"`
	ExpiresAt    *time.Time  `json:"expires_at,omitempty"`
	DecidedByUID *uuid.UUID  `json:"decided_by_uid,omitempty"`
	DecidedBy    string      `json:"decided_by,omitempty"`
	DecidedAt    *time.Time  `json:"decided_at,omitempty"`
	Playbook     string      `json:"playbook,omitempty"`
	RunUID       *uuid.UUID  `json:"run_uid,omitempty"`
	Step         string      `json:"step,omitempty"`
	SendAt       *time.Time  `json:"send_at,omitempty"`
	Graduation   string      `json:"graduation,omitempty"`
	InputTokens  int         `json:"input_tokens,omitempty"`
	OutputTokens int         `json:"output_tokens,omitempty"`
	UndoesUID    *uuid.UUID  `json:"undoes_uid,omitempty"`
	Named        []int32     `json:"named,omitzero"`
}

func entryOf(a *models.Action) entry {
	return entry{
		a.UID, a.CreatedAt.UTC(), a.AppUID, a.AgentUID, a.Agent, a.PersonUID, a.Person, a.Via, a.Conversation, a.Tool, a.Summary, a.Risk,
		a.Reason, a.RowCount, a.Revision, a.OriginalArguments != "", a.Sight, a.OwnerUID, utc(a.ExpiresAt), a.DecidedByUID, a.DecidedBy,
		utc(a.DecidedAt), a.Playbook, a.RunUID, a.Step, utc(a.SendAt), a.Graduation, a.InputTokens, a.OutputTokens, a.UndoesUID, a.Named,
	}
}

func utc(at *time.Time) *time.Time {
	if at == nil {
		return nil
	}
	return new(at.UTC())
}

// payload is the part that never changes either, but can hold row data, and is pruned.
type payload struct {
	Arguments         string           `json:"arguments,omitempty"`
	OriginalArguments string           `json:"original_arguments,omitempty"`
	Reasoning         string           `json:"reasoning,omitempty"`
	Note              string           `json:"note,omitempty"`
	Preview           *string          `json:"preview,omitempty"`
	Fingerprint       []byte           `json:"fingerprint,omitempty"`
	Bindings          []models.Binding `json:"bindings,omitempty"`
	Recipients        []string         `json:"recipients,omitempty"`
	Writes            []delta.Change   `json:"writes,omitempty"`
}

// outcome is the part that Remit may change later, as when a message is sent again. It is pruned too.
type outcome struct {
	Result string          `json:"result,omitempty"`
	Error  *models.Failure `json:"error,omitempty"`
}

// record is an action with its rows, and its seals in order.
type record struct {
	models.Action
	// LongPreview and LongWrites mean that the record holds only a blank for it.
	LongPreview, LongWrites bool

	writes []delta.Change
	seals  []*Seal
	// payloadHash is set by loadHashed.
	payloadHash []byte
}

func (r *record) payload() payload {
	return payload{r.Arguments, r.OriginalArguments, r.Reasoning, r.Note, r.Preview, r.Fingerprint, r.Bindings, r.Recipients, r.writes}
}

func (r *record) outcome() outcome { return outcome{r.Result, r.Error} }

func (r *record) last() *Seal {
	if len(r.seals) == 0 {
		return nil
	}
	return r.seals[len(r.seals)-1]
}

// state is what a seal made now would say of the outcome. The hash of one that was pruned is handed on.
func (r *record) state() *Seal {
	if r.PrunedAt != nil && r.last() != nil {
		return &Seal{Status: r.Status, UndoneByUID: r.UndoneByUID, Outcome: r.last().Outcome}
	}
	return &Seal{Status: r.Status, UndoneByUID: r.UndoneByUID, Outcome: hashOf(r.outcome())}
}

// seal is what a seal made now would say, but for its place in the chain.
func (r *record) seal() *Seal {
	s := r.state()
	s.ActionUID, s.Entry, s.Payload = r.UID, hashOf(entryOf(&r.Action)), r.payloadHash
	if r.PrunedAt != nil && r.last() != nil {
		s.Payload = r.last().Payload
	}
	return s
}

func compact(value any) []byte {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false)
	_ = e.Encode(value) // plain data cannot fail
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}

// hashOf is the SHA-256 of a part's compact JSON, as Export writes it.
func hashOf[T entry | payload | outcome](part T) []byte {
	sum := sha256.Sum256(compact(part))
	return sum[:]
}

var recordsSQL = fmt.Sprintf(`
	SELECT %s, long_preview, coalesce((
		SELECT count(*) > %[2]d OR sum(bytes) > %[3]d FROM (SELECT %[4]s AS bytes FROM remit.journal WHERE action_uid = uid LIMIT %[2]d + 1) j), false) AS long_writes
	FROM remit.actions, LATERAL (SELECT coalesce(octet_length(preview::text) > %[3]d, false) AS long_preview OFFSET 0) p WHERE uid = ANY($1)`,
	database.Columns[models.Action](map[string]string{"preview": "CASE WHEN long_preview THEN '' ELSE preview::text END"}), inlineWrites, inlineBytes, journal.Bytes)

// loadRecords reads the actions that exist of those named.
func loadRecords(ctx context.Context, tx *database.Tx, uids []uuid.UUID) (map[uuid.UUID]*record, error) {
	found, err := selectAll[record](ctx, tx, recordsSQL, uids)
	if err != nil {
		return nil, err
	}
	seals, err := selectAll[Seal](ctx, tx, "SELECT * FROM remit.seals WHERE action_uid = ANY($1) ORDER BY position", uids)
	if err != nil {
		return nil, err
	}
	records := make(map[uuid.UUID]*record, len(found))
	var short []uuid.UUID
	for _, r := range found {
		if records[r.UID] = r; r.LongWrites {
			r.writes = []delta.Change{{}}
		} else {
			short = append(short, r.UID)
		}
	}
	writes, err := journal.WritesOf(ctx, tx, short)
	for uid, writes := range writes {
		records[uid].writes = writes
	}
	for _, s := range seals {
		if r := records[s.ActionUID]; r != nil {
			r.seals = append(r.seals, s)
		}
	}
	return records, err
}

// loadHashed is loadRecords for records that are to be sealed, or compared with their seals.
func loadHashed(ctx context.Context, tx *database.Tx, uids []uuid.UUID) (map[uuid.UUID]*record, error) {
	records, err := loadRecords(ctx, tx, uids)
	for _, r := range records {
		sum := sha256.New()
		s := stream{tx, sum, err}
		s.fill(ctx, r, compact(r.payload()))
		r.payloadHash, err = sum.Sum(nil), s.err
	}
	return records, err
}

// selectAll reads rows without GORM, which would take longer over each entry than the call that made it.
func selectAll[T record | Seal](ctx context.Context, tx *database.Tx, sql string, uids []uuid.UUID) ([]*T, error) {
	rows, _ := tx.Query(ctx, sql, uids) // CollectRows reports the error
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByName[T])
}

// weight is SQL for about how much load reads of the action a, in bytes. A batch stops near batchBytes, or at batchSize.
const (
	weight     = "coalesce(octet_length(a.arguments) + octet_length(a.original_arguments) + octet_length(a.result) + 2000 * least(a.row_count, 16), 0)"
	batchBytes = 8 << 20
	batchSize  = 1000
)

// weighedBatch runs a query for a key, an action's uid and its weight, and returns as many of them as fit in one batch.
func weighedBatch(ctx context.Context, tx *database.Tx, sql string, args ...any) (keys []int64, uids []uuid.UUID, err error) {
	rows, err := tx.Query(ctx, sql, args...)
	if err != nil {
		return nil, nil, err
	}
	defer rows.Close()
	for total := 0; total < batchBytes && rows.Next(); {
		var key int64
		var uid uuid.UUID
		var size int
		if err := rows.Scan(&key, &uid, &size); err != nil {
			return nil, nil, err
		}
		keys, uids, total = append(keys, key), append(uids, uid), total+size
	}
	return keys, uids, rows.Err()
}
