-- +goose Up
-- Each message of a changeset is an action of its own, made when the changeset commits.
ALTER TABLE remit.actions ADD changeset_uid uuid;

CREATE INDEX actions_of_changeset ON remit.actions (changeset_uid) WHERE changeset_uid IS NOT NULL;
