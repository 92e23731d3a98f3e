-- +goose Up
-- The ids of the columns that a write's arguments name. Null means that this was not recorded.
ALTER TABLE remit.actions ADD named jsonb;
ALTER TYPE remit.new_action ADD ATTRIBUTE named jsonb;

-- A run that waits for a passing condition keeps which one, and what is needed to tell when it may have passed.
ALTER TABLE remit.runs ADD obstacle text NOT NULL DEFAULT '', ADD app_version bigint NOT NULL DEFAULT 0, ADD agent_uid uuid;
CREATE INDEX runs_blocked ON remit.runs (uid) WHERE status = 'waiting' AND obstacle <> '';

-- Nobody knows who could see what was dropped before now, so in the entries until now it is only for admins.
UPDATE remit.apps SET definition = jsonb_set(definition, '{retired}', (
    SELECT jsonb_object_agg(key, value || jsonb_build_object('at', now())) FROM jsonb_each(definition->'retired')))
WHERE definition->'retired' <> '{}';
