-- +goose Up
-- A key that another has made for one job. It is deleted soon after it ends.
CREATE TABLE remit.scoped_keys (
    uid        uuid PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    parent_uid uuid NOT NULL REFERENCES remit.agent_keys ON DELETE CASCADE,
    person_uid uuid REFERENCES remit.people,
    scope      jsonb,
    expires_at timestamptz NOT NULL
);
CREATE INDEX scoped_keys_ending ON remit.scoped_keys (expires_at);

-- What a key, a connection or a conversation has read. uid is theirs, and marks has the first action that left each.
CREATE TABLE remit.contexts (
    uid       uuid PRIMARY KEY,
    app_uid   uuid NOT NULL REFERENCES remit.apps ON DELETE CASCADE,
    marks     jsonb NOT NULL,
    lapses_at timestamptz
);
CREATE INDEX contexts_lapsing ON remit.contexts (lapses_at) WHERE lapses_at IS NOT NULL;

ALTER TABLE remit.actions ADD key_uid uuid, ADD scope jsonb, ADD used jsonb, ADD marks jsonb;
ALTER TYPE remit.new_action ADD ATTRIBUTE key_uid uuid, ADD ATTRIBUTE scope jsonb, ADD ATTRIBUTE used jsonb, ADD ATTRIBUTE marks jsonb;
CREATE INDEX actions_of_key ON remit.actions (key_uid, uid) WHERE key_uid IS NOT NULL;
ALTER TABLE remit.reads ADD key_uid uuid;
ALTER TABLE remit.charts ADD key_uid uuid;
ALTER TABLE remit.conversations ADD key_uid uuid, ADD scope jsonb;
