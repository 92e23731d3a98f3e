-- +goose Up

-- Entries are logged in groups, each sent as a list of these, and are queued for their seals in groups too.
CREATE TYPE remit.new_action AS (
    uid uuid, app_uid uuid, agent_uid uuid, agent text, person_uid uuid, person text, via text, conversation text,
    tool text, arguments text, reasoning text, summary text, risk text, status text, reason text, row_count integer,
    revision integer, result text, sight text, error jsonb, preview jsonb, fingerprint bytea, undoes_uid uuid,
    expires_at timestamptz, created_at timestamptz, input_tokens integer, output_tokens integer, owner_uid uuid,
    playbook text, run_uid uuid, step text, bindings jsonb, recipients jsonb, send_at timestamptz, graduation text
);

-- +goose StatementBegin
CREATE FUNCTION remit.await_seals() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO remit.unsealed (action_uid) SELECT uid FROM added WHERE status NOT IN ('pending', 'running');
    RETURN NULL;
END $$;
-- +goose StatementEnd

DROP TRIGGER seal_new ON remit.actions;
CREATE TRIGGER seal_new AFTER INSERT ON remit.actions
    REFERENCING NEW TABLE AS added FOR EACH STATEMENT EXECUTE FUNCTION remit.await_seals();

-- Each way to narrow the log has an index that gives its newest entries first, so a filter that finds little does not
-- read the whole log. An admin looks in all apps at once, so these do not begin with the app.
CREATE INDEX actions_by_agent ON remit.actions (agent, uid);
CREATE INDEX actions_by_tool ON remit.actions (tool, uid);

DROP INDEX remit.actions_by_status;
CREATE INDEX actions_by_status ON remit.actions (status, uid) WHERE status <> 'executed';

DROP INDEX remit.actions_that_wrote;
CREATE INDEX actions_with_effect ON remit.actions (uid) WHERE row_count > 0 OR graduation <> '';

-- Every index slows every call, so one serves for all that expires, and one for all that is not just an agent's own call.
DROP INDEX remit.actions_expiring, remit.actions_slow;
CREATE INDEX actions_expiring ON remit.actions (status, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX actions_attended ON remit.actions (uid)
    WHERE person_uid IS NOT NULL OR owner_uid IS NOT NULL OR decided_by_uid IS NOT NULL OR playbook <> '';
