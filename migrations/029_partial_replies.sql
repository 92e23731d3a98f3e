-- +goose Up

-- What a model has said so far in the step that is under way, for a page on any node to show.
CREATE TABLE remit.partial_replies (
    conversation_uid uuid PRIMARY KEY REFERENCES remit.conversations ON DELETE CASCADE,
    step             integer NOT NULL,
    text             text NOT NULL
);
