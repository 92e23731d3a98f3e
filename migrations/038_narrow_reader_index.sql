-- +goose Up

-- The first 60 bits of a uid, which sort as it does.
CREATE FUNCTION remit.head(uid uuid) RETURNS bigint IMMUTABLE PARALLEL SAFE
    RETURN ('x' || encode(uuid_send(uid), 'hex'))::bit(60)::bigint;

-- Each reader's entries grow at their end. PostgreSQL sees that, and fills the pages, only if a key has at most 16 bytes.
DROP INDEX remit.reads_of_reader;
CREATE INDEX reads_of_reader ON remit.reads (remit.head(reader), remit.head(uid));

-- +goose StatementBegin
DO $$ BEGIN IF EXISTS (TABLE remit.reads) THEN ANALYZE remit.reads; END IF; END $$;
-- +goose StatementEnd
