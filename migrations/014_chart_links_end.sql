-- +goose Up

-- A public link ends for good with its table, and when the person who made it is disabled or no longer in its app.
CREATE VIEW remit.orphaned_links AS
SELECT l.action_uid
FROM remit.chart_links l
JOIN remit.charts c ON c.uid = l.chart_uid
JOIN remit.apps app ON app.uid = c.app_uid
JOIN remit.actions a ON a.uid = l.action_uid
LEFT JOIN remit.people p ON p.uid = a.person_uid
WHERE l.revoked_at IS NULL AND (
    NOT app.definition @> jsonb_build_object('tables', jsonb_build_array(jsonb_build_object('id', c.table_id)))
    OR p.disabled
    OR NOT p.admin AND NOT app.definition @> jsonb_build_object('members', jsonb_build_array(jsonb_build_object('email', p.email))));

-- +goose StatementBegin
CREATE FUNCTION remit.end_orphaned_links() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE remit.chart_links SET revoked_at = now() WHERE action_uid IN (SELECT action_uid FROM remit.orphaned_links);
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER end_links AFTER UPDATE OF definition ON remit.apps FOR EACH STATEMENT EXECUTE FUNCTION remit.end_orphaned_links();
CREATE TRIGGER end_links AFTER UPDATE ON remit.people
    FOR EACH ROW WHEN (NEW.disabled > OLD.disabled OR NEW.admin < OLD.admin) EXECUTE FUNCTION remit.end_orphaned_links();

UPDATE remit.chart_links SET revoked_at = now() WHERE action_uid IN (SELECT action_uid FROM remit.orphaned_links);
