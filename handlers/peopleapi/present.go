package peopleapi

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/platform/exactjson"
	"remit/models"
)

// action is an action as the API shows it to one person.
type action struct {
	UID               uuid.UUID            `json:"uid"`
	Agent             *string              `json:"agent"`
	Person            *string              `json:"person"`
	Tool              string               `json:"tool"`
	Arguments         json.RawMessage      `json:"arguments"`
	OriginalArguments json.RawMessage      `json:"original_arguments"`
	Summary           string               `json:"summary"`
	Risk              *models.Risk         `json:"risk"`
	Status            models.Status        `json:"status"`
	Reason            string               `json:"reason"`
	Causes            []actionlog.Cause    `json:"held_after,omitempty"`
	Key               *uuid.UUID           `json:"key_uid,omitempty"`
	Scope             models.Scope         `json:"scope,omitempty"`
	Reasoning         *string              `json:"reasoning"`
	Conversation      string               `json:"conversation,omitempty"`
	Error             *models.Failure      `json:"error,omitempty"`
	Owner             *string              `json:"owner"`
	Playbook          string               `json:"playbook,omitempty"`
	RunUID            *uuid.UUID           `json:"run_uid,omitempty"`
	Revision          int                  `json:"revision"`
	CreatedAt         time.Time            `json:"created_at"`
	Rules             []string             `json:"rules"`
	Approvals         []actionlog.Approval `json:"approvals"`
	Needed            int                  `json:"approvals_needed"`
	DecidedBy         *string              `json:"decided_by"`
	DecidedAt         *time.Time           `json:"decided_at"`
	Note              string               `json:"note,omitempty"`
	Undoable          bool                 `json:"undoable"`
	Undoes            *uuid.UUID           `json:"undoes_uid,omitempty"`
	UndoneBy          *uuid.UUID           `json:"undone_by_uid,omitempty"`
	InputTokens       int                  `json:"input_tokens,omitempty"`
	OutputTokens      int                  `json:"output_tokens,omitempty"`
	Changes           []change             `json:"changes"`
	Facts             []fact               `json:"facts,omitempty"`
	Messages          []actionlog.Message  `json:"messages,omitempty"`
	Changeset         *uuid.UUID           `json:"changeset_uid,omitempty"`
	Pruned            bool                 `json:"pruned,omitempty"`
	PartHidden        bool                 `json:"part_hidden,omitempty"`
	SilentSource      string               `json:"source_unavailable,omitempty"`
	Edits             []actionlog.Edit     `json:"edits,omitempty"`
	Outdated          bool                 `json:"outdated,omitempty"`
	// RowCount is that of all the changes, and Cut names the parts that are not given whole.
	RowCount int      `json:"row_count"`
	Cut      []string `json:"cut,omitempty"`

	next int64
}

type change struct {
	Table  string          `json:"table"`
	Op     catalog.Op      `json:"op"`
	UID    uuid.UUID       `json:"uid"`
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	// Was holds the values that have changed since a held action was previewed, as they were then.
	Was  json.RawMessage `json:"changed_since,omitempty"`
	Gone bool            `json:"gone,omitempty"`
}

type fact struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	// Step, counted from 1, and Tool say which of a changeset's messages it is about.
	Step int    `json:"step,omitempty"`
	Tool string `json:"tool,omitempty"`
}

func actionOf(card *actionlog.Card) action {
	a := card.Action
	out := action{
		UID: a.UID, Agent: orNull(a.Agent), Person: orNull(a.Person), Tool: a.Tool, Summary: card.Headline, Risk: orNull(a.Risk), Status: a.Status,
		Reason: a.Reason, Reasoning: orNull(a.Reasoning), Conversation: a.Conversation, Error: a.Error, Playbook: a.Playbook, RunUID: a.RunUID, Revision: a.Revision,
		CreatedAt: a.CreatedAt.UTC(), DecidedBy: orNull(a.DecidedBy), Note: a.Note, Undoes: a.UndoesUID, UndoneBy: a.UndoneByUID,
		InputTokens: a.InputTokens, OutputTokens: a.OutputTokens, Changes: []change{}, PartHidden: card.PartHidden, Pruned: a.PrunedAt != nil,
		Rules: a.Ruling.Names(), Approvals: append([]actionlog.Approval{}, card.Approvals...), Needed: card.Missing,
		Causes: card.Causes, Key: a.KeyUID, Scope: a.Scope,
		Messages: card.Messages, Changeset: a.ChangesetUID, Edits: card.Edits, Outdated: card.Outdated, SilentSource: card.Silent, RowCount: a.RowCount, next: card.Next,
		// Of a held action, it says beforehand whether it could be undone.
		Undoable: card.Undoable || (a.Status == models.Pending && card.NoUndo == ""),
	}
	if a.Arguments != "" {
		out.Arguments = json.RawMessage(a.Arguments)
	}
	if a.OriginalArguments != "" {
		out.OriginalArguments = json.RawMessage(a.OriginalArguments)
	}
	if a.DecidedAt != nil {
		out.DecidedAt = new(a.DecidedAt.UTC())
	}
	if card.Partial {
		out.Cut = []string{"changes"}
	}
	for _, row := range card.Changes {
		c := change{Table: row.Table.Name, Op: row.Op, UID: row.UID, Gone: row.Gone}
		if moved := slices.DeleteFunc(slices.Clone(row.Fields), func(field actionlog.FieldChange) bool { return !field.Moved }); len(moved) > 0 {
			c.Was = image(moved, func(field actionlog.FieldChange) catalog.Cell { return field.Was })
		}
		if row.Op != catalog.Create {
			c.Before = image(row.Fields, func(field actionlog.FieldChange) catalog.Cell { return field.Before })
		}
		if row.Op != catalog.Delete {
			c.After = image(row.Fields, func(field actionlog.FieldChange) catalog.Cell { return field.After })
		}
		out.Changes = append(out.Changes, c)
	}
	for _, f := range card.Facts {
		out.Facts = append(out.Facts, fact{f.Label, f.Text, f.Step, f.Tool})
	}
	return out
}

// shortened is the action as a list gives it, with its long parts cut.
func (a action) shortened() action {
	var cut []string
	keep := func(name string, sizes ...int) (kept int) {
		for total := 0; kept < len(sizes); kept++ {
			if total += sizes[kept]; total > maxListed {
				cut = append(cut, name)
				break
			}
		}
		return kept
	}
	var changes, facts []int
	for _, c := range a.Changes {
		changes = append(changes, len(c.Before)+len(c.After)+len(c.Was))
	}
	for _, f := range a.Facts {
		facts = append(facts, len(f.Text))
	}
	a.Changes, a.Facts = a.Changes[:keep("changes", changes...)], a.Facts[:keep("facts", facts...)]
	if keep("arguments", len(a.Arguments)+len(a.OriginalArguments)) == 0 {
		a.Arguments, a.OriginalArguments = nil, nil
	}
	a.Cut = slices.Compact(append(a.Cut, cut...))
	return a
}

func image(fields []actionlog.FieldChange, side func(actionlog.FieldChange) catalog.Cell) []byte {
	out := []byte{'{'}
	for i, field := range fields {
		if i > 0 {
			out = append(out, ',')
		}
		out = field.Column.Type.AppendJSON(append(exactjson.AppendString(out, field.Column.Name), ':'), side(field))
	}
	return append(out, '}')
}

func orNull[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return &text
}
