package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"remit/internal/access/catalog"
	"remit/internal/access/delta"
	"remit/internal/access/policy"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// judge decides whether a trial may stand.
func (c *call) judge(ctx context.Context, tx *database.Tx, t trial) (verdict policy.Verdict, err error) {
	c.action.Recipients = t.outcome.Recipients
	judged := policy.Case{
		Risk: cmp.Or(t.outcome.Risk, c.tool.Risk), Rows: max(len(t.preview.Effect), t.outcome.Rows) + t.unrecorded,
		Idle: t.outcome.Idle && len(t.preview.Effect)+t.unrecorded == 0,
		Kind: c.tool.Kind, Messages: len(t.outcome.Messages) > 0, OtherSender: t.outcome.OtherSender,
		Rules: t.rules.Names(), OverBudget: len(t.preview.Overruns) > 0, Unrecorded: t.preview.Lasting(),
	}
	if own := c.ownMarks(); len(t.marks)+len(own) > 0 {
		judged.Marks = t.marks.With(own)
		judged.Inert = t.outcome.Inert || c.tool.Kind == models.KindDraft || c.tool.Kind.Is().ReadOnly || c.tool.Kind == models.KindScript && judged.Rows == 0 && !judged.Unrecorded
	}
	if t.outcome.Question != nil && !policy.BothLabels(judged.Marks) {
		return policy.Verdict{Risk: judged.Risk, Reason: "It is a question."}, nil
	}
	// What a person has approved runs on their word, at once.
	if c.mode != approving && c.rights.Agent != nil && len(c.rights.App.Graduations) > 0 {
		if judged.Touching, judged.Covering, err = c.graduations(ctx, tx, c.deed(t)); err != nil {
			return verdict, err
		}
	}
	return c.rights.Judge(judged), nil
}

// deed is a trial as graduations and rules see it.
func (c *call) deed(t trial) policy.Deed {
	return deedOf(c.action, toolbox.Step{Tool: c.tool, Arguments: c.arguments, Effect: t.preview.Effect}, t.outcome.Steps, t.outcome.Recipients)
}

func deedOf(action *models.Action, whole toolbox.Step, steps []toolbox.Step, recipients []string) policy.Deed {
	deed := policy.Deed{
		Tool: whole.Tool.Name, Playbook: action.Playbook, Effect: whole.Effect, Now: action.CreatedAt, Recipients: recipients,
		Arguments: whole.Tool.Input.WithDefaults(whole.Arguments), Endpoint: whole.Tool.Endpoint,
	}
	if remote := whole.Tool.Remote; remote != nil {
		deed.Foreign, deed.Aliases = true, remote.Aliases
	}
	for _, step := range steps {
		deed.Steps = append(deed.Steps, deedOf(action, step, nil, step.Recipients))
	}
	return deed
}

// graduations returns those that can tighten a deed, which nothing sets aside, and those in force that let it run.
func (c *call) graduations(ctx context.Context, tx *database.Tx, deed policy.Deed) (touching, covering []*catalog.Graduation, err error) {
	app := c.rights.App
	for _, graduation := range app.Graduations {
		if graduation.Tier != catalog.Auto && policy.Touches(app, graduation, deed) {
			touching = append(touching, graduation)
		}
		if graduation.Tier == catalog.DraftAndApprove || !policy.Covers(app, graduation, deed) {
			continue
		}
		if inForce, err := c.inForce(ctx, tx, graduation); err != nil {
			return nil, nil, err
		} else if inForce {
			covering = append(covering, graduation)
		}
	}
	return touching, covering, nil
}

// inForce reports whether a graduation is not suspended and, if it asks for that, every recipient has opted in.
func (c *call) inForce(ctx context.Context, tx *database.Tx, graduation *catalog.Graduation) (bool, error) {
	var suspensions int64
	err := tx.Gorm(ctx).Model(&models.Suspension{}).Where("app_uid = ? AND graduation = ?", c.rights.App.UID, graduation.String()).Count(&suspensions).Error
	if err != nil || suspensions > 0 {
		return false, err
	}
	if graduation.OptedIn == "" {
		return true, nil
	}
	listed, err := c.session(tx).Listed(ctx, c.rights.Authority(), graduation.OptedIn, c.action.Recipients)
	if errors.Is(err, policy.ErrWithdrawn) {
		return false, nil // nobody is known to have opted in
	}
	return len(listed) == len(c.action.Recipients), err
}

// checkLimits holds a call to the most rows that any may touch, and a playbook's to its guardrails, whatever its tool
// did on whose authority.
func (c *call) checkLimits(t trial) error {
	playbook, rows := c.rights.Playbook, len(t.preview.Effect)+t.unrecorded
	if rows > delta.MaxRows {
		return delta.ErrTooLarge
	}
	if playbook == nil {
		return nil
	}
	if most := playbook.Guardrails.Records(); rows > most {
		return fault.New(fault.TooLarge, "The call would touch %d rows, past the playbook's max_records_per_call of %d. Nothing was written.", rows, most)
	}
	outside := func(change delta.Change) bool {
		return !playbook.Guardrails.Covers(c.rights.App.TableByID(change.Table).Name)
	}
	if !c.tool.Kind.Is().AnyScope && slices.ContainsFunc(t.preview.Effect, outside) {
		return fault.New(fault.Forbidden, "The call would write to a table outside the playbook's scope. Nothing was written.")
	}
	return nil
}

func playbookOf(app *catalog.App, name string) (*catalog.Playbook, error) {
	playbook := app.Playbook(name)
	if name != "" && playbook == nil {
		return nil, fault.New(fault.Forbidden, "The playbook %s no longer exists.", name)
	}
	return playbook, nil
}

// stepOf tells a playbook's call from any other with the same arguments.
func stepOf(action *models.Action) string {
	if action.RunUID == nil {
		return ""
	}
	return action.RunUID.String() + action.Step
}

// ownerOf tells the call of a scoped key, or under a scope, from any other with the same arguments.
func ownerOf(action *models.Action) string {
	if action.KeyUID == nil && action.Scope == nil {
		return ""
	}
	return fmt.Sprintf("%v%q", action.KeyUID, action.Scope)
}
