package records

import (
	"context"

	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/models"
)

func getTool(view *policy.View) *toolbox.Tool {
	return &toolbox.Tool{
		Title:       "Get a row from " + view.Table.Name,
		Description: "Get one " + view.Table.Noun() + " by its uid. " + Columns(view),
		Summary:     "get a row of " + view.Table.Name,
		Risk:        models.Low, Kind: models.KindRead,
		Input: toolbox.Object(append([]*toolbox.Schema{toolbox.UID("uid", "").Needed(), fieldsSchema()}, pieceSchemas()...)...),
		Run: func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
			result, err := get(ctx, view, call)
			return toolbox.Outcome{Result: result}, err
		},
	}
}

func get(ctx context.Context, view *policy.View, call *toolbox.Call) ([]byte, error) {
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
	cells, err := call.Get(ctx, view, fields, clip, uid)
	if err != nil {
		return nil, err
	}
	r := newRenderer(fields, call.MaxBytes, call.MaxBytes*7/8)
	return r.finish(piece.row(r, append(make([]byte, 0, 512), `{"row":`...), uid, cells), view, call)
}
