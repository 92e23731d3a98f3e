-- +goose Up

-- Each of Remit's own tables gets the index that a new one has, for sorting and filtering by created_at.
-- +goose StatementBegin
DO $$
DECLARE
    t record;
BEGIN
    FOR t IN
        SELECT (tbl->>'id') || ':created' AS name, to_regclass(format('%I.%I', 'app_' || slug, tbl->>'name')) AS relation
        FROM remit.apps, jsonb_array_elements(definition::jsonb->'tables') tbl WHERE tbl->'source' IS NULL
    LOOP
        IF t.relation IS NOT NULL THEN
            EXECUTE format('CREATE INDEX IF NOT EXISTS %I ON %s (created_at, uid)', t.name, t.relation);
        END IF;
    END LOOP;
END $$;
-- +goose StatementEnd
