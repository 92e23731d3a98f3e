package records

import (
	"encoding/json"
	"strconv"
	"unicode/utf8"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/exactjson"
)

// smallestPiece is the size below which a cell is never cut.
const smallestPiece = 128

// cut says that a result holds only the start of a cell, or a piece of it.
type cut struct {
	UID    string `json:"uid"`
	Column string `json:"column"`
	// NextOffset is where the rest begins, in characters.
	NextOffset int `json:"next_offset"`
}

// renderer writes rows as JSON objects, straight from their text, and keeps each within a size.
type renderer struct {
	fields []policy.Field
	keys   [][]byte
	// maxRow and maxCell are in bytes.
	maxRow, maxCell int
	cuts            []cut
}

func newRenderer(fields []policy.Field, maxRow, maxCell int) *renderer {
	r := &renderer{fields: fields, keys: make([][]byte, len(fields)), maxRow: maxRow, maxCell: maxCell}
	for i, field := range fields {
		r.keys[i] = append(exactjson.AppendString(make([]byte, 0, 32), field.Name()), ':')
	}
	return r
}

// row appends one row, cutting its long cells ever shorter until it fits.
func (r *renderer) row(out []byte, uid string, cells []catalog.Cell) []byte {
	start, cuts := len(out), len(r.cuts)
	for most := r.maxCell; ; most /= 2 {
		out, r.cuts = append(out[:start], '{'), r.cuts[:cuts]
		for i, cell := range cells {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(out, r.keys[i]...)
			if cell == nil || len(*cell) <= max(most, smallestPiece) {
				out = r.fields[i].Column.Type.AppendJSON(out, cell)
				continue
			}
			piece := prefix(*cell, max(most, smallestPiece))
			out = exactjson.AppendString(out, piece)
			r.cuts = append(r.cuts, cut{uid, r.fields[i].Name(), utf8.RuneCountInString(piece)})
		}
		if len(out)-start <= r.maxRow || most <= smallestPiece {
			return append(out, '}')
		}
	}
}

// finish closes a result, first saying which columns its whole rows lack, which cells were cut and which tool gives the rest.
func (r *renderer) finish(out []byte, view *policy.View, call *toolbox.Call) ([]byte, error) {
	if len(view.Withheld) > 0 && view.Readable() && len(call.Arguments.Get("fields").Items) == 0 && call.Arguments.Get("column").Text == "" {
		out = toolbox.AppendWithheld(out, view.Withheld)
	}
	if len(r.cuts) == 0 {
		return append(out, '}'), nil
	}
	if err := call.MayShorten("A cell of " + r.cuts[0].Column + " is too large for the limit of 16 MiB on a step's result."); err != nil {
		return nil, err
	}
	tool := view.Table.Tool(catalog.Get) + " with uid"
	if !view.May(catalog.Get) {
		tool = view.Table.Tool(catalog.List) + ` with filter "uid = '…'"`
	}
	cuts, _ := json.Marshal(r.cuts) // strings and numbers cannot fail
	out = append(append(out, `,"cut":`...), cuts...)
	out = exactjson.AppendString(append(out, `,"hint":`...), "Some cells were cut short. For the rest of one, call "+tool+", column, and offset set to its next_offset.")
	return append(out, '}'), nil
}

// prefix returns at most n bytes of text, ending on a whole character.
func prefix(text string, n int) string {
	for !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// skip drops the first n characters of text.
func skip(text string, n int) string {
	for i := range text {
		n--
		if n < 0 {
			return text[i:]
		}
	}
	return ""
}

func countResult(n int) []byte { return strconv.AppendInt([]byte(`{"count":`), int64(n), 10) }
