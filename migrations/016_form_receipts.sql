-- +goose Up
-- One row for each form that has made something, or is about to. path is empty until it has.
CREATE TABLE remit.form_receipts (
    digest     bytea PRIMARY KEY,
    path       text NOT NULL DEFAULT '',
    message    text NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now()
);

CREATE INDEX form_receipts_by_age ON remit.form_receipts (created_at);
