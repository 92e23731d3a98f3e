-- +goose Up

-- The log is searched by the table that an action wrote, and a table lists its deleted rows. The first index has every
-- row. Its condition keeps a plan that is made for an empty journal from searching all of it for one action.
CREATE INDEX journal_of_table ON remit.journal (table_id, action_uid) WHERE table_id IS NOT NULL;
CREATE INDEX journal_deletes ON remit.journal (table_id, position) WHERE after IS NULL;

ALTER TABLE remit.uploads ADD percent integer NOT NULL DEFAULT 0;
