package gate

import (
	"context"

	"github.com/google/uuid"

	"remit/internal/platform/database"
	"remit/models"
)

// knownRows counts the rows of a trial that its caller may know of: those that they may read, and those that they have
// addressed themselves. It leaves out what a script or a cascade reaches beyond that.
func (c *call) knownRows(ctx context.Context, tx *database.Tx, t trial) (known int, err error) {
	effect, addressed := t.preview.Effect, map[uuid.UUID]bool{}
	for _, step := range c.steps(t) {
		table, own := step.Table(c.rights.App), step.Tool.Kind == models.KindUndo && !t.outcome.OwnAuthority
		for _, change := range step.Effect {
			if own || table != nil && table.ID == change.Table {
				addressed[change.UID] = true
			}
		}
	}
	if len(addressed) == len(effect) && c.tool.Steps == nil {
		return len(effect), nil
	}
	readable, err := c.session(tx).Readable(ctx, c.rights.Access, effect)
	for i, may := range readable {
		if may || addressed[effect[i].UID] {
			known++
		}
	}
	return known, err
}
