-- +goose Up
-- An action's kind follows from its tool, and so is no part of its seal. Earlier entries get theirs here.
ALTER TABLE remit.actions ADD kind text NOT NULL DEFAULT '';
ALTER TYPE remit.new_action ADD ATTRIBUTE kind text;

UPDATE remit.actions SET kind = CASE
    WHEN tool = 'admin.import' AND status <> 'refused' THEN 'import'
    WHEN starts_with(tool, 'admin.') AND agent_uid IS NULL AND status <> 'refused' THEN 'admin'
    WHEN tool = 'model.turn' AND status <> 'refused' THEN 'model_turn'
    WHEN risk = '' THEN ''
    WHEN tool IN ('semanticAnalyze', 'digest', 'extractFields') THEN 'slow_read'
    WHEN tool = 'awaitApproval' THEN 'wait'
    WHEN tool = 'applyChanges' THEN 'changeset'
    WHEN tool IN ('revertChanges', 'undo') AND summary <> 'run undo' THEN 'undo'
    WHEN tool = 'create_task' THEN 'task'
    WHEN tool = 'notify_user' THEN 'notification'
    WHEN tool = 'chartData' THEN 'chart'
    WHEN tool = 'shareChart' THEN 'share'
    WHEN tool = 'draft_for_approval' THEN 'draft'
    WHEN tool = 'ask_human' THEN 'question'
    WHEN tool IN ('send_email', 'send_slack', 'send_sms') THEN 'message'
    WHEN tool = 'call_external' THEN 'request'
    WHEN summary = 'run ' || tool THEN
        CASE WHEN preview->'facts'->0->>'label' = 'Request' OR uid IN (SELECT action_uid FROM remit.sends) THEN 'forward' ELSE 'script' END
    WHEN starts_with(summary, 'call ' || tool || ' on ') THEN 'remote'
    WHEN risk = 'low' AND row_count = 0 THEN 'read'
    ELSE 'write'
END;
