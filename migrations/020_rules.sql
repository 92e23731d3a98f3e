-- +goose Up
ALTER TABLE remit.actions ADD ruling jsonb;
ALTER TYPE remit.new_action ADD ATTRIBUTE ruling jsonb;
CREATE INDEX actions_ruled ON remit.actions (uid) WHERE ruling IS NOT NULL;

-- What an edit touched, and the note of an approval that was not the last.
ALTER TABLE remit.decisions ADD touched jsonb, ADD note text NOT NULL DEFAULT '';

-- The writes that a rule's total per period counts. key stands for the value that it sums by. running adds up the
-- amounts under one key so far, so the sum of any period takes two rows.
CREATE TABLE remit.rule_totals (
    app_uid uuid NOT NULL REFERENCES remit.apps ON DELETE CASCADE,
    rule    text NOT NULL,
    key     bytea NOT NULL,
    at      timestamptz NOT NULL,
    amount  numeric NOT NULL,
    running numeric NOT NULL
);
CREATE INDEX rule_totals_in_order ON remit.rule_totals (app_uid, rule, key, at, running);
