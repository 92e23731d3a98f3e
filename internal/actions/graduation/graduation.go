// Package graduation reads from the log how people have decided, and suggests what could run unattended. It never
// graduates anything itself.
package graduation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"gorm.io/gorm"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/models"
)

const (
	minDecisions = 20
	// minPercent is the share that must have been approved unchanged.
	minPercent = 90
	// History is the last 90 days, and at most this many decisions.
	maxDecisions = 5000
	window       = 90 * 24 * time.Hour
	// maxEffects is how many bytes of their effects are read.
	maxEffects = 8 << 20
)

// Possible reports whether a tool can be graduated. One that stands for other calls is judged by those.
func Possible(tool string) bool {
	return !slices.Contains([]string{"revertChanges", "applyChanges", "callCapability", catalog.AskHuman, catalog.DraftForApproval}, tool)
}

// History is an app's latest decisions.
type History struct {
	app     *catalog.App
	actions []*models.Action
	// effects are those of the actions whose tools have a graduation with a condition, as far as there was room.
	effects map[uuid.UUID]delta.Effect
}

// Read returns the history of an app.
func Read(db *gorm.DB, app *catalog.App) (*History, error) {
	actions, err := actionlog.Decided(db, app.UID, time.Now().Add(-window), maxDecisions)
	if err != nil {
		return nil, err
	}
	h := &History{app: app, actions: actions}
	return h, h.readEffects(db)
}

// readEffects reads those that a graduation's condition may need.
func (h *History) readEffects(db *gorm.DB) (err error) {
	var uids []uuid.UUID
	for _, action := range h.actions {
		conditional := slices.ContainsFunc(h.app.Graduations, func(g *catalog.Graduation) bool { return g.Tool == action.Tool && g.When != "" })
		if conditional && action.RowCount > 0 && action.RowCount <= policy.BulkRows {
			uids = append(uids, action.UID)
		}
	}
	h.effects, err = actionlog.Effects(db, uids, maxEffects)
	return err
}

// Record is how people decided the calls that a graduation would have let run.
type Record struct {
	*catalog.Graduation
	Decisions int
	// Regrets are those that a person skipped, edited or undid. Under the graduation they would have run as they were.
	Regrets []*models.Action
}

// Percent is the share that was approved unchanged, rounded down.
func (r Record) Percent() int { return 100 * (r.Decisions - len(r.Regrets)) / max(1, r.Decisions) }

// Clean reports whether the record is good enough to graduate on.
func (r Record) Clean() bool { return r.Decisions >= minDecisions && r.Percent() >= minPercent }

// Warning says what is wrong with graduating on this record, or nothing.
func (r Record) Warning() string {
	if r.Clean() {
		return ""
	}
	return fmt.Sprintf("%s is graduated without a clean history: %d of %s approved unchanged, where Remit would want %d%% of at least %d",
		r.Graduation, r.Decisions-len(r.Regrets), catalog.Count(r.Decisions, "decision"), minPercent, minDecisions)
}

// Of returns a graduation's record.
func (h *History) Of(graduation *catalog.Graduation) Record {
	record := Record{Graduation: graduation}
	for _, action := range h.actions {
		if action.Tool != graduation.Tool || action.RowCount > policy.BulkRows {
			continue
		}
		deed := policy.Deed{Tool: action.Tool, Playbook: action.Playbook, Recipients: action.Recipients, Effect: h.effects[action.UID], Now: action.CreatedAt}
		if graduation.When != "" {
			deed.Arguments, _ = exactjson.Parse([]byte(action.Arguments)) // what was too long to read meets no condition
		}
		if unread := len(deed.Effect) < action.RowCount; (unread && graduation.When != "") || !policy.Covers(h.app, graduation, deed) {
			continue
		}
		record.Decisions++
		if action.Status == models.Skipped || action.Status == models.Undone || action.OriginalArguments != "" {
			record.Regrets = append(record.Regrets, action)
		}
	}
	return record
}

// Records returns one for each playbook, tool and class of recipients that has been decided on, most decisions first.
func (h *History) Records() (records []Record) {
	seen := map[string]bool{}
	for _, action := range h.actions {
		candidate := &catalog.Graduation{Tool: action.Tool, Playbook: action.Playbook, Tier: catalog.AutoWithUndo}
		for _, recipient := range action.Recipients {
			candidate.Recipients = append(candidate.Recipients, policy.Class(action.Tool, recipient))
		}
		candidate.Recipients = slices.Compact(slices.Sorted(slices.Values(candidate.Recipients)))
		if !seen[candidate.String()] && Possible(action.Tool) && len(seen) < 200 {
			seen[candidate.String()] = true
			if record := h.Of(candidate); record.Decisions > 0 {
				records = append(records, record)
			}
		}
	}
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(b.Decisions, a.Decisions) })
	return records
}

// Suggested reports whether a record is clean, and its calls still wait for want of a graduation, or as drafts.
func (h *History) Suggested(record Record) bool {
	return record.Clean() && (record.Playbook == "" || h.app.Playbook(record.Playbook) != nil) &&
		(!Graduated(h.app, record.Graduation) || len(Drafts(h.app, record.Graduation)) > 0)
}

// Graduated reports whether a graduation of the app takes in a suggestion already.
func Graduated(app *catalog.App, suggestion *catalog.Graduation) bool {
	return slices.ContainsFunc(app.Graduations, func(g *catalog.Graduation) bool { return g.String() == suggestion.String() || takesIn(g, suggestion) })
}

// takesIn reports whether a graduation is for every call that a suggestion would be for.
func takesIn(g, suggestion *catalog.Graduation) bool {
	var anyone []string
	for _, class := range suggestion.Recipients {
		if suggestion.Tool == catalog.SendEmail {
			class = "*" + class // an address that only a pattern for its whole domain matches
		}
		anyone = append(anyone, class)
	}
	return g.Tool == suggestion.Tool && g.When == "" && (g.Playbook == "" || g.Playbook == suggestion.Playbook) &&
		(len(g.Recipients) == 0 || policy.MatchAll(g.Recipients, anyone))
}
