-- +goose Up
-- The log keeps the name that a tool had at the time. This leads from there to the name that it has now.
CREATE TABLE remit.tool_renames (
    app_uid    uuid NOT NULL REFERENCES remit.apps ON DELETE CASCADE,
    created_at timestamptz NOT NULL,
    was        text NOT NULL,
    became     text NOT NULL,
    PRIMARY KEY (app_uid, created_at, was)
);
