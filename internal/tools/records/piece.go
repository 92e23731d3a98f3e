package records

import (
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
)

// piece asks for one long cell, from an offset on.
type piece struct {
	field  policy.Field
	offset int
}

func pieceSchemas() []*toolbox.Schema {
	return []*toolbox.Schema{
		toolbox.String("column", "Only to read on in a cell that was cut: its column."),
		toolbox.Integer("offset", "With column: the next_offset that was given.", 0, 1<<30),
	}
}

// readPiece returns nil if the call asks for whole rows.
func readPiece(view *policy.View, call *toolbox.Call) (*piece, error) {
	column, offset := call.Arguments.Get("column"), call.Arguments.Get("offset").Int(0)
	if column.Text == "" {
		if offset > 0 {
			return nil, fault.Field("offset", "needs column")
		}
		return nil, nil
	}
	field, err := view.Field(column.Text)
	if err != nil {
		return nil, toolbox.Blame("column", err)
	}
	if !field.Column.Type.Is().Long {
		return nil, fault.Field("column", "must be a text or json column")
	}
	// A piece of a JSON value is not JSON, so it is given as text.
	asText := *field.Column
	asText.Type = catalog.TypeText
	field.Column = &asText
	return &piece{field, offset}, nil
}

func (p *piece) fields() []policy.Field { return []policy.Field{{Column: catalog.UID()}, p.field} }

// row renders a row of p.fields from the offset on. A nil piece renders any row whole.
func (p *piece) row(r *renderer, out []byte, uid string, cells []catalog.Cell) []byte {
	if p == nil || cells[1] == nil {
		return r.row(out, uid, cells)
	}
	cuts := len(r.cuts)
	out = r.row(out, uid, []catalog.Cell{cells[0], new(skip(*cells[1], p.offset))})
	if len(r.cuts) > cuts {
		r.cuts[cuts].NextOffset += p.offset
	}
	return out
}
