-- +goose Up

-- The people who decide in Slack, each with the account that Slack gave for their email.
CREATE TABLE remit.slack_accounts (
    person_uid uuid PRIMARY KEY REFERENCES remit.people,
    user_id    text NOT NULL UNIQUE,
    name       text NOT NULL,
    channel    text NOT NULL,
    looked_at  timestamptz NOT NULL
);

-- A message is here from when it is due until it tells how its call ended.
CREATE TABLE remit.slack_messages (
    uid           uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    person_uid    uuid NOT NULL REFERENCES remit.people,
    action_uid    uuid NOT NULL,
    user_id       text NOT NULL,
    channel       text NOT NULL,
    posted_at     timestamptz,
    ts            text NOT NULL DEFAULT '',
    presses       integer NOT NULL DEFAULT 0,
    deciding      boolean NOT NULL DEFAULT false,
    outcome       text NOT NULL DEFAULT '',
    version       integer NOT NULL DEFAULT 0,
    shown_version integer NOT NULL DEFAULT 0,
    stamp         text NOT NULL DEFAULT '',
    digest        bytea,
    checked_at    timestamptz NOT NULL DEFAULT now(),
    problem       text NOT NULL DEFAULT '',
    UNIQUE (person_uid, channel, action_uid)
);

-- One row, which all nodes share.
CREATE TABLE remit.slack_state (
    next_turn      timestamptz NOT NULL,
    send_problem   text NOT NULL DEFAULT '',
    heard_at       timestamptz,
    listen_problem text NOT NULL DEFAULT ''
);
INSERT INTO remit.slack_state (next_turn) VALUES (now());
