-- +goose Up

-- The ids of the columns that a link's figures come from, by table. Where the log no longer says, any may be one.
ALTER TABLE remit.chart_links ADD COLUMN sources jsonb NOT NULL DEFAULT '{}';
UPDATE remit.chart_links l SET sources = coalesce(
    (SELECT jsonb_path_query_first(a.preview, '$.facts[*].from') FROM remit.actions a WHERE a.uid = l.action_uid),
    (SELECT jsonb_object_agg(t->>'id', jsonb_path_query_array(t, '$.columns[*].id'))
     FROM remit.charts c JOIN remit.apps app ON app.uid = c.app_uid, jsonb_path_query(app.definition, '$.tables[*] ? (exists(@.id))') t
     WHERE c.uid = l.chart_uid),
    '{}');

-- A public link ends for good with any table or column that it was drawn from, and when the person who made it is
-- disabled or no longer in its app. A retyped column goes on under the id that it became; a dropped one became none.
CREATE VIEW remit.orphaned_links AS
SELECT l.action_uid
FROM remit.chart_links l
JOIN remit.charts c ON c.uid = l.chart_uid
JOIN remit.apps app ON app.uid = c.app_uid
JOIN remit.actions a ON a.uid = l.action_uid
LEFT JOIN remit.people p ON p.uid = a.person_uid
WHERE l.revoked_at IS NULL AND (
    NOT app.definition @> jsonb_build_object('tables', jsonb_build_array(jsonb_build_object('id', c.table_id)))
    OR EXISTS (
        WITH RECURSIVE source (id) AS (
            SELECT id FROM jsonb_each(l.sources) s, jsonb_array_elements_text(s.value || to_jsonb(s.key)) id
            UNION
            SELECT app.definition->'retired'->id->>'became' FROM source WHERE app.definition->'retired'->id IS NOT NULL)
        SELECT FROM source WHERE id IS NULL)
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
