package actionlog

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/google/uuid"

	"remit/models"
)

const rowColumns = `uid, app_uid, agent_uid, agent, person_uid, person, via, conversation, tool, arguments, reasoning, summary,
	risk, status, reason, row_count, revision, result, sight, error, preview, fingerprint, undoes_uid, expires_at, created_at,
	input_tokens, output_tokens, owner_uid, playbook, run_uid, step, bindings, recipients, send_at, graduation`

// insertSQL adds entries only if their app is still at the given version. Checking the version here, in a statement
// that runs anyway, is what lets a read go without a query of its own for it. The entries come as JSON so that one
// statement takes any number: starting a statement on this table costs more than adding a row to it.
const insertSQL = `
	INSERT INTO remit.actions (` + rowColumns + `) SELECT ` + rowColumns + ` FROM json_populate_recordset(NULL::remit.actions, $1)
	WHERE EXISTS (SELECT FROM remit.apps WHERE uid = $2 AND version = $3)`

// appVersion is the policy under which a call was judged.
type appVersion struct {
	app     uuid.UUID
	version int64
}

func insertArguments(under appVersion, rows ...[]byte) []any {
	return []any{slices.Concat([]byte("["), bytes.Join(rows, []byte(",")), []byte("]")), under.app, under.version}
}

// row is a new entry, by its columns' names. What is left out is null.
type row struct {
	UID          uuid.UUID        `json:"uid"`
	AppUID       *uuid.UUID       `json:"app_uid"`
	AgentUID     *uuid.UUID       `json:"agent_uid,omitempty"`
	Agent        string           `json:"agent"`
	PersonUID    *uuid.UUID       `json:"person_uid,omitempty"`
	Person       string           `json:"person"`
	Via          models.Via       `json:"via"`
	Conversation string           `json:"conversation"`
	Tool         string           `json:"tool"`
	Arguments    string           `json:"arguments"`
	Reasoning    string           `json:"reasoning"`
	Summary      string           `json:"summary"`
	Risk         models.Risk      `json:"risk"`
	Status       models.Status    `json:"status"`
	Reason       string           `json:"reason"`
	RowCount     int              `json:"row_count"`
	Revision     int              `json:"revision"`
	Result       string           `json:"result"`
	Sight        string           `json:"sight"`
	Error        *models.Failure  `json:"error,omitempty"`
	Preview      json.RawMessage  `json:"preview,omitempty"`
	Fingerprint  string           `json:"fingerprint,omitempty"`
	UndoesUID    *uuid.UUID       `json:"undoes_uid,omitempty"`
	ExpiresAt    *time.Time       `json:"expires_at,omitempty"`
	CreatedAt    time.Time        `json:"created_at"`
	InputTokens  int              `json:"input_tokens"`
	OutputTokens int              `json:"output_tokens"`
	OwnerUID     *uuid.UUID       `json:"owner_uid,omitempty"`
	Playbook     string           `json:"playbook"`
	RunUID       *uuid.UUID       `json:"run_uid,omitempty"`
	Step         string           `json:"step"`
	Bindings     []models.Binding `json:"bindings,omitzero"`
	Recipients   []string         `json:"recipients,omitzero"`
	SendAt       *time.Time       `json:"send_at,omitempty"`
	Graduation   string           `json:"graduation"`
}

func rowOf(a *models.Action) ([]byte, error) {
	var preview json.RawMessage
	if a.Preview != nil {
		preview = json.RawMessage(*a.Preview)
	}
	fingerprint := ""
	if a.Fingerprint != nil {
		fingerprint = `\x` + hex.EncodeToString(a.Fingerprint)
	}
	return json.Marshal(&row{
		a.UID, a.AppUID, a.AgentUID, a.Agent, a.PersonUID, a.Person, a.Via, a.Conversation, a.Tool, a.Arguments, a.Reasoning, a.Summary,
		a.Risk, a.Status, a.Reason, a.RowCount, a.Revision, a.Result, a.Sight, a.Error, preview, fingerprint, a.UndoesUID, a.ExpiresAt, a.CreatedAt,
		a.InputTokens, a.OutputTokens, a.OwnerUID, a.Playbook, a.RunUID, a.Step, a.Bindings, a.Recipients, a.SendAt, a.Graduation,
	})
}
