package actionlog

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/data/journal"
	"remit/internal/platform/database"
	"remit/models"
)

// Preview is all that an approval rests on. Its JSON is a stored format.
type Preview struct {
	Effect delta.Effect `json:"effect,omitempty"`
	Facts  []Fact       `json:"facts,omitempty"`
	Basis  string       `json:"basis,omitempty"`
	// Overruns are the budgets that the call would pass. They say why it waits, and no approval rests on them.
	Overruns []Fact `json:"overruns,omitempty"`
	// At is when the call was run for this preview. Varied is known only once it has been run several times over.
	At     time.Time    `json:"at,omitzero"`
	Varied delta.Varied `json:"-"`

	// partial means that Effect is one page of a larger one, and next is where the following page starts.
	partial bool
	next    int64
}

// NotShown labels a fact about rows that the journal does not record.
const NotShown = "Not shown"

// Explain adds to a reason those of the overruns that the viewer could have worked out.
func (p Preview) Explain(reason string, viewer *policy.Access) string {
	for _, overrun := range p.Overruns {
		if overrun.VisibleTo(viewer) {
			reason += " " + overrun.Text
		}
	}
	return reason
}

// Lasting reports whether the call does something to rows that no undo can take back.
func (p Preview) Lasting() bool {
	return slices.ContainsFunc(p.Facts, func(fact Fact) bool { return fact.Lasting })
}

// SetPreview stores a preview on an action. Once the action has run, its effect is the journal's to keep.
func SetPreview(action *models.Action, preview Preview) error {
	action.RowCount, action.Preview = len(preview.Effect), nil
	if action.Status != models.Pending {
		preview.Effect, preview.Basis, preview.At = nil, "", time.Time{}
		if len(preview.Facts)+len(preview.Overruns) == 0 {
			return nil
		}
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // which would make a text of brackets six times its size
	err := encoder.Encode(preview)
	action.Preview = new(encoded.String())
	return err
}

// PreviewOf returns what an action was last shown to do or, if it has run, the first page of what it did.
func PreviewOf(ctx context.Context, db database.Querier, action *models.Action) (Preview, error) {
	return previewFrom(ctx, db, action, 0)
}

func previewFrom(ctx context.Context, db database.Querier, action *models.Action, from int64) (preview Preview, err error) {
	if action.Preview != nil {
		if err := json.Unmarshal([]byte(*action.Preview), &preview); err != nil {
			return preview, err
		}
	}
	if len(preview.Effect) >= action.RowCount {
		return preview, nil
	}
	page, err := journal.ReadPage(ctx, db, action.UID, from)
	preview.Effect, preview.next, preview.partial = page.Effect, page.Next, from > 0 || page.Next > 0
	return preview, err
}

// Summarize says what an effect does, by counts alone: "delete 1 invoice and 2 payments".
func Summarize(app *catalog.App, effect delta.Effect) string {
	return tell(effect, func(group delta.Effect) string {
		return catalog.Count(len(group), tableOf(app, group[0].Table).Noun())
	})
}

// tell joins what name says of each group of changes, those of one operation on one table, into a phrase.
func tell(effect delta.Effect, name func(delta.Effect) string) string {
	var groups []delta.Effect
	for _, change := range effect {
		i := slices.IndexFunc(groups, func(g delta.Effect) bool { return g[0].Table == change.Table && g[0].Op() == change.Op() })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], change)
	}
	phrases := make([]string, len(groups))
	for i, group := range groups {
		if phrases[i] = name(group); i == 0 || groups[i-1][0].Op() != group[0].Op() {
			phrases[i] = string(group[0].Op()) + " " + phrases[i]
		}
	}
	if last := len(phrases) - 1; last > 0 {
		return strings.Join(phrases[:last], ", ") + " and " + phrases[last]
	}
	return strings.Join(phrases, "")
}

// tableOf returns a table or, if it has been dropped, one with just its name.
func tableOf(app *catalog.App, id catalog.ID) *catalog.Table {
	if table := app.TableByID(id); table != nil {
		return table
	}
	return &catalog.Table{ID: id, Name: app.Retired[id].Name}
}
