-- +goose Up

-- Until then, a refresh token that is spent may be spent again.
ALTER TABLE remit.connection_secrets ADD COLUMN grace_until timestamptz;
