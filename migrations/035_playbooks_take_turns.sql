-- +goose Up

-- Workers take each app's changes and runs in turn.
CREATE INDEX events_of_app ON remit.events (app_uid, id);
DROP INDEX remit.runs_to_work_on;
CREATE INDEX runs_to_work_on ON remit.runs (app_uid, uid) WHERE status = 'running';
