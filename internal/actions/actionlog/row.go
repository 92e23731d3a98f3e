package actionlog

import (
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"remit/models"
)

// insertSQL takes a list, so that one statement serves for any number of entries: starting a statement on this table
// costs more than adding a row to it.
const insertSQL = `
	INSERT INTO remit.actions (
		uid, app_uid, agent_uid, agent, person_uid, person, via, conversation, tool, arguments, reasoning, summary,
		risk, status, reason, row_count, revision, result, sight, error, preview, fingerprint, undoes_uid, expires_at, created_at,
		input_tokens, output_tokens, owner_uid, playbook, run_uid, step, bindings, recipients, send_at, graduation, named, kind, ruling, known_rows,
		key_uid, scope, used, marks)
	SELECT * FROM unnest($1::remit.new_action[])`

// newActions is the parameter of insertSQL.
type newActions = pgtype.FlatArray[pgtype.CompositeFields]

// fieldsOf spells an action as a remit.new_action.
func fieldsOf(a *models.Action) pgtype.CompositeFields {
	raw := func(uid *uuid.UUID) pgtype.UUID {
		if uid == nil {
			return pgtype.UUID{}
		}
		return pgtype.UUID{Bytes: *uid, Valid: true}
	}
	return pgtype.CompositeFields{
		a.UID, raw(a.AppUID), raw(a.AgentUID), a.Agent, raw(a.PersonUID), a.Person, string(a.Via), a.Conversation, a.Tool, a.Arguments, a.Reasoning, a.Summary,
		string(a.Risk), string(a.Status), a.Reason, a.RowCount, a.Revision, a.Result, a.Sight, a.Error, a.Preview, a.Fingerprint, raw(a.UndoesUID), a.ExpiresAt, a.CreatedAt,
		a.InputTokens, a.OutputTokens, raw(a.OwnerUID), a.Playbook, raw(a.RunUID), a.Step, a.Bindings, a.Recipients, a.SendAt, a.Graduation, a.Named, string(a.Kind), a.Ruling, a.KnownRows,
		raw(a.KeyUID), a.Scope, a.Used, a.Marks,
	}
}
