-- +goose Up

-- A write to a source, from when its entry is logged as running until its receipt there has been cleared.
CREATE TABLE remit.attempts (
    uid        uuid PRIMARY KEY,
    action_uid uuid NOT NULL,
    source     text NOT NULL,
    undoes_uid uuid,
    -- For an approval: the action as it was while it waited, and how many decisions have been recorded since.
    held       text,
    decisions  integer NOT NULL,
    settled    boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- An attempt that wrote nothing takes back what it counted.
ALTER TABLE remit.rule_totals ADD action_uid uuid;
