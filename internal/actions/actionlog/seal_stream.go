package actionlog

import (
	"bytes"
	"context"
	"io"
	"math"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/internal/access/delta"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
)

// An entry's preview and its writes can be larger than memory. A long one is left in the database, and the record holds
// a blank in its place, which is filled in as the JSON is written.

const (
	// inlineBytes and inlineWrites are the most that a batch loads of one entry's preview, and of its writes.
	inlineBytes  = 16 << 10
	inlineWrites = 32
	// pieceBytes is the most that is read at once of a longer one.
	pieceBytes = 1 << 20
)

// stream writes JSON, and keeps the first error.
type stream struct {
	tx  *database.Tx
	out io.Writer
	err error
}

func (s *stream) write(text []byte) {
	if s.err == nil {
		_, s.err = s.out.Write(text)
	}
}

func (s *stream) text(text string) { s.write([]byte(text)) }

// each calls visit for every row of a query, once it has been scanned.
func (s *stream) each(ctx context.Context, scans []any, visit func(), sql string, args ...any) {
	if s.err == nil {
		rows, _ := s.tx.Query(ctx, sql, args...) // ForEachRow reports the error
		_, s.err = pgx.ForEachRow(rows, scans, func() error { visit(); return s.err })
	}
}

// fill writes the JSON of something that holds r's payload, with what r left in the database in place of its blanks.
func (s *stream) fill(ctx context.Context, r *record, json []byte) {
	if r != nil && r.LongPreview {
		before, after, _ := bytes.Cut(json, []byte(`"preview":""`))
		s.write(before)
		s.text(`"preview":`)
		s.quote(ctx, "SELECT preview::text FROM remit.actions WHERE uid = $2", r.UID)
		json = after
	}
	if r != nil && r.LongWrites {
		before, after, _ := bytes.Cut(json, compact(delta.Change{}))
		s.write(before)
		s.writes(ctx, r.UID)
		json = after
	}
	s.write(json)
}

// quote writes as a JSON string the one text that a query selects. Its parameters begin with $2.
func (s *stream) quote(ctx context.Context, sql string, args ...any) {
	var piece, rest []byte
	s.text(`"`)
	s.each(ctx, []any{&piece}, func() {
		rest = append(rest, piece...)
		end := len(rest)
		for i := max(0, end-utf8.UTFMax); i < end; i++ {
			if !utf8.FullRune(rest[i:]) {
				end = i // the next piece has the rest of this character
			}
		}
		quoted := compact(string(rest[:end]))
		s.write(quoted[1 : len(quoted)-1])
		rest = append(rest[:0], rest[end:]...)
	}, `
		WITH whole AS MATERIALIZED (SELECT convert_to((`+sql+`), 'UTF8') AS bytes)
		SELECT substr(bytes, generate_series(1, length(bytes), $1), $1) FROM whole`, append([]any{pieceBytes}, args...)...)
	s.text(`"`)
}

// writes writes an action's writes in order, with commas between them.
func (s *stream) writes(ctx context.Context, action uuid.UUID) {
	var position int64
	var wide []int64
	s.each(ctx, []any{&position}, func() { wide = append(wide, position) },
		"SELECT position FROM remit.journal WHERE action_uid = $1 AND "+journal.Bytes+" > $2 ORDER BY position", action, pieceBytes)

	after, comma := int64(math.MinInt64), ""
	for _, next := range append(wide, math.MaxInt64) {
		var c delta.Change
		s.each(ctx, []any{&c.Table, &c.UID, &c.Before, &c.After}, func() {
			s.text(comma)
			s.write(compact(c))
			c, comma = delta.Change{}, ","
		}, "SELECT table_id, row_uid, before, after FROM remit.journal WHERE action_uid = $1 AND position > $2 AND position < $3 ORDER BY position", action, after, next)
		if after = next; next < math.MaxInt64 {
			s.text(comma)
			s.wideWrite(ctx, action, next)
			comma = ","
		}
	}
}

// wideWrite writes one write cell by cell, as encoding/json would write it whole.
func (s *stream) wideWrite(ctx context.Context, action uuid.UUID, position int64) {
	var c delta.Change
	s.each(ctx, []any{&c.Table, &c.UID}, func() { s.write(bytes.TrimSuffix(compact(c), []byte("}"))) },
		"SELECT table_id, row_uid FROM remit.journal WHERE action_uid = $1 AND position = $2", action, position)
	for _, image := range []string{"before", "after"} {
		type cell struct {
			key  string
			long bool
			text *string
		}
		var one cell
		var cells []cell
		s.each(ctx, []any{&one.key, &one.long, &one.text}, func() { cells = append(cells, one) }, `
			SELECT key, coalesce(octet_length(value) > $3, false), CASE WHEN octet_length(value) <= $3 THEN value END
			FROM remit.journal, jsonb_each_text(`+image+`) WHERE action_uid = $1 AND position = $2 ORDER BY key COLLATE "C"`, action, position, inlineBytes)
		opening := `,"` + image + `":{`
		for _, cell := range cells {
			s.text(opening + string(compact(cell.key)) + ":")
			if opening = ","; cell.long {
				s.quote(ctx, "SELECT "+image+" ->> $4::text FROM remit.journal WHERE action_uid = $2 AND position = $3", action, position, cell.key)
			} else {
				s.write(compact(cell.text))
			}
		}
		if len(cells) > 0 {
			s.text("}")
		}
	}
	s.text("}")
}
