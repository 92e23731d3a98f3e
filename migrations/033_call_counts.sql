-- +goose Up

-- The overview's running totals: agents' routine calls by the quarter of an hour, on which every time zone's days begin.
-- Only a refusal has a tool and a code. A call for no person has the nil uuid.
CREATE TABLE remit.call_counts (
    quarter    timestamptz NOT NULL,
    app_uid    uuid NOT NULL,
    agent      text NOT NULL,
    person_uid uuid NOT NULL,
    refused    boolean NOT NULL,
    tool       text NOT NULL,
    code       text NOT NULL,
    calls      bigint NOT NULL,
    PRIMARY KEY (quarter, app_uid, agent, person_uid, refused, tool, code)
);

-- Its one row has the position of the last group of seals whose entries have been counted.
CREATE TABLE remit.counted (position bigint PRIMARY KEY);
CREATE INDEX reseals_in_order ON remit.reseals (position);

-- The calls that the overview reads one by one.
CREATE INDEX actions_exceptional ON remit.actions (uid)
    WHERE decided_at IS NOT NULL OR owner_uid IS NOT NULL OR ruling IS NOT NULL OR status NOT IN ('executed', 'refused');

-- No overview reaches further back than this.
WITH mark AS (INSERT INTO remit.counted SELECT coalesce(max(position), 0) FROM remit.seal_groups)
INSERT INTO remit.call_counts
SELECT date_bin('15 minutes', created_at, 'epoch'), app_uid, agent, coalesce(person_uid, '00000000-0000-0000-0000-000000000000'), refused, tool, code, count(*)
FROM (
    SELECT uid, created_at, app_uid, agent, person_uid, status = 'refused' AS refused,
        CASE status WHEN 'refused' THEN tool ELSE '' END AS tool, CASE status WHEN 'refused' THEN coalesce(error->>'code', 'pruned') ELSE '' END AS code
    FROM remit.actions
    WHERE agent_uid IS NOT NULL AND kind <> 'question' AND changeset_uid IS NULL AND decided_at IS NULL AND owner_uid IS NULL AND ruling IS NULL
        AND (status NOT IN ('pending', 'running') OR uid IN (SELECT action_uid FROM remit.unsealed))
    UNION ALL
    SELECT uid, created_at, app_uid, agent, person_uid, false, '', '' FROM remit.reads JOIN remit.readers USING (reader) WHERE agent_uid IS NOT NULL) calls
WHERE created_at > now() - interval '92 days' AND NOT EXISTS (
    SELECT FROM (SELECT unnest(coalesce(reads, ARRAY[action_uid])) FROM remit.unsealed u WHERE replaces IS NULL
        AND NOT EXISTS (SELECT FROM remit.unsealed WHERE action_uid = u.action_uid AND id < u.id)) unsealed (uid)
    WHERE unsealed.uid = calls.uid)
GROUP BY 1, 2, 3, 4, 5, 6, 7;
