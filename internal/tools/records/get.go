package records

import (
	"context"

	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/models"
)

func getTool(view *policy.View) *toolbox.Tool {
	getter := &tables.Getter{View: view}
	return &toolbox.Tool{
		Title:       "Get a row from " + view.Table.Name,
		Description: "Get one " + view.Table.Noun() + " by its uid. " + Columns(view),
		Risk:        models.Low, Kind: models.KindRead,
		Input: toolbox.Object(append([]*toolbox.Schema{toolbox.UID("uid", "").Needed(), fieldsSchema()}, pieceSchemas()...)...),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			result, err := get(ctx, getter, call)
			return toolbox.Outcome{Result: result, Summary: "get a row of " + view.Table.Name}, err
		},
	}
}

func get(ctx context.Context, getter *tables.Getter, call *toolbox.Call) ([]byte, error) {
	view := getter.View
	piece, err := readPiece(view, call)
	if err != nil {
		return nil, err
	}
	fields, err := readFields(view, call)
	if err != nil {
		return nil, err
	}
	clip := call.MaxBytes
	if piece != nil {
		fields, clip = piece.fields(), piece.offset+call.MaxBytes
	}
	uid := call.Arguments.Get("uid").Text
	cells, err := getter.Get(ctx, call.Session, fields, clip, uid)
	if err != nil {
		return nil, err
	}
	r := newRenderer(fields, call.MaxBytes, call.MaxBytes*7/8)
	return r.finish(piece.row(r, append(make([]byte, 0, 512), `{"row":`...), uid, cells), view, call)
}
