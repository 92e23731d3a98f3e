-- +goose Up

-- Each person's word on a held action. Actions settled before now have only their own decided_by.
CREATE TABLE remit.decisions (
    action_uid uuid NOT NULL,
    position   bigint GENERATED ALWAYS AS IDENTITY,
    person_uid uuid NOT NULL,
    person     text NOT NULL,
    verb       text NOT NULL,
    revision   integer NOT NULL,
    changes    jsonb,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (action_uid, position)
);

-- Most entries are plain reads, which never change. What repeats from one to the next is stored once, as a reader.
CREATE TABLE remit.readers (
    reader     uuid PRIMARY KEY,
    app_uid    uuid NOT NULL,
    agent_uid  uuid,
    agent      text NOT NULL,
    person_uid uuid,
    person     text NOT NULL,
    via        text NOT NULL,
    tool       text NOT NULL,
    kind       text NOT NULL,
    summary    text NOT NULL,
    reason     text NOT NULL,
    sight      text NOT NULL
);

CREATE TABLE remit.reads (
    uid          uuid PRIMARY KEY,
    reader       uuid NOT NULL,
    created_at   timestamptz NOT NULL,
    pruned_at    timestamptz,
    conversation text NOT NULL,
    arguments    text NOT NULL,
    reasoning    text NOT NULL
);
CREATE INDEX reads_of_reader ON remit.reads (reader, uid);

-- Plain reads are hashed before they are stored. Those of one commit wait for their place in the chain as one row.
ALTER TABLE remit.unsealed ALTER action_uid DROP NOT NULL, ADD reads uuid[], ADD entries bytea, ADD payloads bytea;
DROP INDEX remit.unsealed_of_action;
CREATE INDEX unsealed_of_action ON remit.unsealed (action_uid) WHERE action_uid IS NOT NULL;

-- The seals that were made together, from position on. Each array has an item for each, and each bytea a SHA-256.
-- oldest is the least of the uids, and cleared means that pruning has nothing left to do here.
CREATE TABLE remit.seal_groups (
    position    bigint PRIMARY KEY,
    sealed_at   timestamptz NOT NULL,
    oldest      uuid NOT NULL,
    cleared     boolean NOT NULL DEFAULT false,
    action_uids uuid[] NOT NULL,
    statuses    text[] NOT NULL,
    undone_by   uuid[] NOT NULL,
    entries     bytea NOT NULL,
    payloads    bytea NOT NULL,
    outcomes    bytea NOT NULL,
    hashes      bytea NOT NULL
);
ALTER TABLE remit.seal_groups ALTER entries SET STORAGE EXTERNAL, ALTER payloads SET STORAGE EXTERNAL, ALTER hashes SET STORAGE EXTERNAL;
CREATE INDEX seal_groups_to_prune ON remit.seal_groups (position) WHERE NOT cleared;

-- The seals that are not their entry's first.
CREATE TABLE remit.reseals (
    action_uid uuid NOT NULL,
    position   bigint NOT NULL,
    replaces   bytea NOT NULL,
    PRIMARY KEY (action_uid, position)
);

-- A group is a run of seals with one time and no gap, so a chain that was broken stays broken at the same seal.
INSERT INTO remit.seal_groups (position, sealed_at, oldest, action_uids, statuses, undone_by, entries, payloads, outcomes, hashes)
SELECT min(position), sealed_at, (array_agg(action_uid ORDER BY action_uid))[1],
    array_agg(action_uid ORDER BY position), array_agg(status ORDER BY position), array_agg(undone_by_uid ORDER BY position),
    string_agg(entry, '' ORDER BY position), string_agg(payload, '' ORDER BY position),
    string_agg(outcome, '' ORDER BY position), string_agg(hash, '' ORDER BY position)
FROM (SELECT *, position - row_number() OVER (PARTITION BY sealed_at ORDER BY position) AS run FROM remit.seals) s
GROUP BY sealed_at, run;

INSERT INTO remit.reseals SELECT action_uid, position, replaces FROM remit.seals WHERE replaces IS NOT NULL;

-- A pruned action keeps the hashes of its payload and its outcome, for the seals that it may yet get.
ALTER TABLE remit.actions ADD pruned_hashes bytea;
DROP INDEX remit.actions_unpruned;
UPDATE remit.actions SET pruned_hashes = (SELECT payload || outcome FROM remit.seals WHERE action_uid = uid ORDER BY position DESC LIMIT 1)
WHERE pruned_at IS NOT NULL;
UPDATE remit.actions SET kind = 'pruning' WHERE app_uid IS NULL AND tool = 'admin.log.prune';

DROP TABLE remit.seals;
