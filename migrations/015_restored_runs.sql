-- +goose Up
-- The installation that was backed up may have finished a run since. So what such a run sends unattended after the
-- restore is marked as begun, and ends unknown. That goes for a run that was set off before the restore too.
-- +goose StatementBegin
CREATE FUNCTION remit.doubt_restored_send() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    restored timestamptz := (SELECT value FROM remit.settings WHERE name = 'restored_at');
BEGIN
    INSERT INTO remit.sends (action_uid)
    SELECT NEW.uid FROM remit.runs r
    WHERE r.uid = NEW.run_uid AND restored IS NOT NULL AND (r.created_at < restored OR r.action_uid IS NOT NULL
        AND NOT EXISTS (SELECT FROM remit.actions WHERE uid = r.action_uid AND coalesce(decided_at, created_at) > restored))
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER doubt AFTER INSERT ON remit.actions
    FOR EACH ROW WHEN (NEW.run_uid IS NOT NULL AND NEW.status = 'running') EXECUTE FUNCTION remit.doubt_restored_send();
