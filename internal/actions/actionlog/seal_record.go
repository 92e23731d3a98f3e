package actionlog

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/delta"
	"remit/models"
)

// Every JSON name and the order of every field in this file is part of a stored format.

// entry is the part of an action that never changes once it is settled, and is kept for good.
type entry struct {
	UID          uuid.UUID      `json:"uid"`
	CreatedAt    time.Time      `json:"created_at"`
	AppUID       *uuid.UUID     `json:"app_uid,omitempty"`
	AgentUID     *uuid.UUID     `json:"agent_uid,omitempty"`
	Agent        string         `json:"agent,omitempty"`
	PersonUID    *uuid.UUID     `json:"person_uid,omitempty"`
	Person       string         `json:"person,omitempty"`
	Via          models.Via     `json:"via"`
	Conversation string         `json:"conversation,omitempty"`
	Tool         string         `json:"tool"`
	Summary      string         `json:"summary,omitempty"`
	Risk         models.Risk    `json:"risk,omitempty"`
	Reason       string         `json:"reason,omitempty"`
	RowCount     int            `json:"row_count"`
	Revision     int            `json:"revision"`
	Edited       bool           `json:"edited,omitempty"`
	Sight        string         `json:"sight,omitempty"`
	OwnerUID     *uuid.UUID     `json:"owner_uid,omitempty"`
	ExpiresAt    *time.Time     `json:"expires_at,omitempty"`
	DecidedByUID *uuid.UUID     `json:"decided_by_uid,omitempty"`
	DecidedBy    string         `json:"decided_by,omitempty"`
	DecidedAt    *time.Time     `json:"decided_at,omitempty"`
	Playbook     string         `json:"playbook,omitempty"`
	RunUID       *uuid.UUID     `json:"run_uid,omitempty"`
	Step         string         `json:"step,omitempty"`
	SendAt       *time.Time     `json:"send_at,omitempty"`
	Graduation   string         `json:"graduation,omitempty"`
	InputTokens  int            `json:"input_tokens,omitempty"`
	OutputTokens int            `json:"output_tokens,omitempty"`
	UndoesUID    *uuid.UUID     `json:"undoes_uid,omitempty"`
	Named        []int32        `json:"named,omitzero"`
	Decisions    []decision     `json:"decisions,omitempty"`
	Ruling       *models.Ruling `json:"ruling,omitempty"`
	ChangesetUID *uuid.UUID     `json:"changeset_uid,omitempty"`
	KnownRows    *int           `json:"known_rows,omitempty"`
	KeyUID       *uuid.UUID     `json:"key_uid,omitempty"`
	Used         *models.Used   `json:"used,omitempty"`
	Marks        models.Marks   `json:"marks,omitempty"`
}

type decision struct {
	PersonUID uuid.UUID       `json:"person_uid"`
	Person    string          `json:"person"`
	Verb      models.Verb     `json:"verb"`
	Revision  int             `json:"revision"`
	At        time.Time       `json:"at"`
	Touched   *models.Touched `json:"touched,omitempty"`
}

func entryOf(a *models.Action, decided []*models.Decision) entry {
	var decisions []decision
	for _, d := range decided {
		decisions = append(decisions, decision{d.PersonUID, d.Person, d.Verb, d.Revision, d.CreatedAt.UTC(), d.Touched})
	}
	return entry{
		a.UID, a.CreatedAt.UTC(), a.AppUID, a.AgentUID, a.Agent, a.PersonUID, a.Person, a.Via, a.Conversation, a.Tool, a.Summary, a.Risk,
		a.Reason, a.RowCount, a.Revision, a.OriginalArguments != "", a.Sight, a.OwnerUID, utc(a.ExpiresAt), a.DecidedByUID, a.DecidedBy,
		utc(a.DecidedAt), a.Playbook, a.RunUID, a.Step, utc(a.SendAt), a.Graduation, a.InputTokens, a.OutputTokens, a.UndoesUID, a.Named,
		decisions, a.Ruling, a.ChangesetUID, a.KnownRows, a.KeyUID, a.Used, a.Marks,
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
	// Edits has what each decision changed, and Notes its note, by its place among them.
	Edits map[int][]string `json:"edits,omitempty"`
	Notes map[int]string   `json:"notes,omitempty"`
	Scope models.Scope     `json:"scope,omitempty"`
}

// outcome is the part that Remit may change later, as when a message is sent again. It is pruned too.
type outcome struct {
	Result string          `json:"result,omitempty"`
	Error  *models.Failure `json:"error,omitempty"`
}

// record is an entry with all that its seals cover.
type record struct {
	models.Action
	// LongPreview and LongWrites mean that the record holds only a blank for it.
	LongPreview, LongWrites bool

	writes    []delta.Change
	decisions []*models.Decision
	// payloadHash is set by loadHashed.
	payloadHash []byte
	// doubled means that both an action and a plain read have its uid.
	doubled bool
}

func (r *record) entry() entry { return entryOf(&r.Action, r.decisions) }

func (r *record) payload() payload {
	edits, notes := map[int][]string{}, map[int]string{}
	for i, d := range r.decisions {
		if d.Changes != nil {
			edits[i] = d.Changes
		}
		if d.Note != "" {
			notes[i] = d.Note
		}
	}
	return payload{r.Arguments, r.OriginalArguments, r.Reasoning, r.Note, r.Preview, r.Fingerprint, r.Bindings, r.Recipients, r.writes, edits, notes, r.Scope}
}

func (r *record) outcome() outcome { return outcome{r.Result, r.Error} }

// state is what a seal made now would say of all that may change. The hashes of what was pruned are handed on.
func (r *record) state() *Seal {
	s := &Seal{ActionUID: r.UID, Status: r.Status, UndoneByUID: r.UndoneByUID, Payload: r.payloadHash, Outcome: hashOf(r.outcome())}
	if r.PrunedAt != nil && len(r.PrunedHashes) == 2*sha256.Size {
		s.Payload, s.Outcome = r.PrunedHashes[:sha256.Size], r.PrunedHashes[sha256.Size:]
	}
	return s
}

// seal is what a seal made now would say, but for its place in the chain.
func (r *record) seal() *Seal {
	s := r.state()
	s.Entry = hashOf(r.entry())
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
