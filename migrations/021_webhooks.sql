-- +goose Up
-- Kept apart, so that looking for a webhook does not read the app's whole definition.
ALTER TABLE remit.apps ADD webhooks jsonb GENERATED ALWAYS AS (definition->'webhooks') STORED;

-- It has no foreign key, so that recording an event never waits for, or fails by, a change to its app.
CREATE TABLE remit.deliveries (
    uid        uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    position   bigint GENERATED ALWAYS AS IDENTITY,
    app_uid    uuid NOT NULL,
    webhook    text NOT NULL,
    event      text NOT NULL,
    data       jsonb NOT NULL,
    state      text NOT NULL DEFAULT 'waiting',
    attempts   integer NOT NULL DEFAULT 0,
    outcome    text NOT NULL DEFAULT '',
    next_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

CREATE INDEX deliveries_of_app ON remit.deliveries (app_uid, position);
CREATE INDEX deliveries_due ON remit.deliveries (app_uid, webhook, next_at) WHERE state = 'waiting';
CREATE INDEX deliveries_failed ON remit.deliveries (app_uid, webhook) WHERE state = 'failed';

-- Records an event for each of an app's webhooks that asks for it.
-- +goose StatementBegin
CREATE FUNCTION remit.tell(app uuid, what text, about jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO remit.deliveries (app_uid, webhook, event, data)
    SELECT a.uid, hook->>'name', what, about || jsonb_build_object('app', a.slug)
    FROM remit.apps a, jsonb_array_elements(a.webhooks) hook WHERE a.uid = app AND hook->'events' ? what;
END $$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION remit.tell_of_action() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM remit.tell(NEW.app_uid, TG_ARGV[0], jsonb_build_object(
        'action_uid', NEW.uid, 'status', NEW.status, 'agent', NEW.agent, 'tool', NEW.tool, 'url', '/autopilot/actions/' || NEW.uid));
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- A call that runs at once meets neither condition, so it calls no function.
CREATE TRIGGER tell_held AFTER INSERT ON remit.actions
    FOR EACH ROW WHEN (NEW.status = 'pending') EXECUTE FUNCTION remit.tell_of_action('action.held');
CREATE TRIGGER tell_settled AFTER UPDATE OF status ON remit.actions
    FOR EACH ROW WHEN (OLD.status IN ('pending', 'running', 'unknown') AND NEW.status NOT IN ('pending', 'running', OLD.status) AND NEW.kind <> 'slow_read')
    EXECUTE FUNCTION remit.tell_of_action('action.settled');

-- +goose StatementBegin
CREATE FUNCTION remit.tell_of_run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.status IS DISTINCT FROM NEW.status THEN
        PERFORM remit.tell(uid, 'run.failed', jsonb_build_object(
            'run_uid', NEW.uid, 'status', NEW.status, 'playbook', NEW.playbook, 'url', '/apps/' || slug || '/runs/' || NEW.uid))
        FROM remit.apps WHERE uid = NEW.app_uid;
    END IF;
    RETURN NULL;
END $$;
-- +goose StatementEnd

-- A completed run has a message only if some of its rounds ended early.
CREATE TRIGGER tell_failed AFTER INSERT OR UPDATE OF status ON remit.runs
    FOR EACH ROW WHEN (NEW.status = 'failed' OR NEW.status = 'completed' AND NEW.message <> '') EXECUTE FUNCTION remit.tell_of_run();

-- +goose StatementBegin
CREATE FUNCTION remit.tell_of_drift() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM remit.tell(NEW.uid, 'table.drifted', jsonb_build_object('table', t->'name', 'url', '/apps/' || NEW.slug || '/tables/' || (t->>'name') || '/design'))
    FROM jsonb_array_elements(NEW.definition->'tables') t
    WHERE t->'source' ? 'drift' AND NOT EXISTS (
        SELECT FROM jsonb_array_elements(OLD.definition->'tables') was WHERE was->'id' = t->'id' AND was->'source'->'drift' = t->'source'->'drift');
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER tell_drifted AFTER UPDATE OF definition ON remit.apps
    FOR EACH ROW WHEN (NEW.webhooks IS NOT NULL) EXECUTE FUNCTION remit.tell_of_drift();

-- What waits for a webhook that has changed is due at once, or cancelled if it is no longer asked for.
-- +goose StatementBegin
CREATE FUNCTION remit.follow_webhooks() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE remit.deliveries d SET next_at = now(), state = CASE
        WHEN NEW.webhooks @> jsonb_build_array(jsonb_build_object('name', d.webhook, 'events', jsonb_build_array(d.event))) THEN 'waiting' ELSE 'cancelled' END
    WHERE app_uid = NEW.uid AND state = 'waiting' AND webhook IN (
        SELECT hook->>'name' FROM (SELECT jsonb_array_elements(OLD.webhooks) EXCEPT SELECT jsonb_array_elements(NEW.webhooks)) changed (hook));
    RETURN NULL;
END $$;
-- +goose StatementEnd

CREATE TRIGGER follow_webhooks AFTER UPDATE OF definition ON remit.apps
    FOR EACH ROW WHEN (OLD.webhooks IS DISTINCT FROM NEW.webhooks) EXECUTE FUNCTION remit.follow_webhooks();
