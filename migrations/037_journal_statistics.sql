-- +goose Up

-- A sample of the journal may hold little but one import's rows. PostgreSQL would then take every action to be as large,
-- and read the whole journal to find the one row of each.
ALTER TABLE remit.journal ALTER action_uid SET (n_distinct = -0.5);

-- +goose StatementBegin
DO $$ BEGIN IF EXISTS (TABLE remit.journal) THEN ANALYZE remit.journal; END IF; END $$;
-- +goose StatementEnd
