-- +goose Up

-- Writes that commit together are hashed before they are stored, as plain reads are, and wait for their seals as one
-- row. Unlike reads, they have outcomes.
ALTER TABLE remit.unsealed RENAME reads TO hashed;
ALTER TABLE remit.unsealed ADD outcomes bytea;

DROP TRIGGER seal_new ON remit.actions;
CREATE TRIGGER seal_new AFTER INSERT ON remit.actions REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT WHEN (current_setting('remit.hashed', true) IS DISTINCT FROM 'on') EXECUTE FUNCTION remit.await_seals();
