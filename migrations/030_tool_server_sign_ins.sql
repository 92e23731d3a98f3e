-- +goose Up

-- Remit's OAuth sign-in to a tool server. Its tokens are in remit.secrets.
CREATE TABLE remit.tool_server_sign_ins (
    server         text PRIMARY KEY REFERENCES remit.tool_servers,
    person         text NOT NULL,
    options        jsonb NOT NULL,
    created_at     timestamptz NOT NULL DEFAULT now(),
    -- The revision changes with the tokens. One node at a time may refresh them, until renewing_until.
    revision       uuid NOT NULL DEFAULT gen_random_uuid(),
    renewing_until timestamptz NOT NULL DEFAULT '-infinity',
    -- Why it no longer works, and whether admins have been told.
    lapsed         text NOT NULL DEFAULT '',
    told           boolean NOT NULL DEFAULT false
);
