package outbound

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/actions/rules"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Choice is a person's word on a message that has not surely been delivered, or on a write that may not be in its source.
type Choice string

const (
	SendAgain Choice = "send"
	Arrived   Choice = "arrived"
	GiveUp    Choice = "give_up"
)

// Choices lists what a person may choose for an action now.
func Choices(action *models.Action, viewer *policy.Access) []Choice {
	switch outbound := action.Kind.Is().Outbound; {
	case !actionlog.MayDecide(action, viewer), action.PrunedAt != nil:
	case action.Status == models.Unknown && outbound:
		return []Choice{Arrived, SendAgain, GiveUp}
	case action.Status == models.Unknown:
		return []Choice{Arrived, GiveUp}
	case actionlog.Undelivered(action), outbound && action.Status == models.Failed && action.Error.Code == string(fault.Upstream):
		return []Choice{SendAgain}
	}
	return nil
}

// Choose carries out a person's choice, and logs it.
func (s *Service) Choose(ctx context.Context, viewer *policy.Access, uid uuid.UUID, choice Choice) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		action, err := actionlog.Lock(ctx, tx, uid)
		if err != nil || !actionlog.MaySee(action, viewer) {
			return cmp.Or(err, error(actionlog.ErrNoAction))
		}
		if !slices.Contains(Choices(action, viewer), choice) {
			return fault.New(fault.Conflict, "The action is %s, and that is not a choice that you have for it.", action.Status)
		}
		from, summary := action.Status, "send a message again"
		action.Error, action.Result = nil, ""
		switch onRows := actionlog.OnRows(action.Kind); {
		case onRows && choice == Arrived:
			action.Status, action.Result, summary = models.Executed, "{}", "confirm that a write is in its source"
			err = actionlog.ConfirmUndo(ctx, tx, action)
		case onRows:
			action.Status, summary = models.Failed, "confirm that a write is not in its source"
			action.Error = actionlog.Failure(fault.New(fault.Unavailable, "A person found that it was not written."))
		case choice == SendAgain:
			if err := actionlog.ChangesetStands(ctx, tx, action); err != nil {
				return err
			}
			if err := obeyRules(ctx, tx, viewer, action); err != nil {
				return err
			}
			action.Status, err = models.Running, s.again(ctx, tx, sendJob{Action: uid})
		case choice == Arrived:
			action.Status = models.Executed
			action.Result = outcome(true).String()
			summary = "confirm that a message arrived"
		default:
			action.Status, summary = models.Failed, "give up on a message"
			action.Error = actionlog.Failure(fault.New(fault.Conflict, "It may or may not have been sent, and a person chose to leave it at that."))
		}
		if err != nil {
			return err
		}
		if err := actionlog.Transition(ctx, tx, action, from); err != nil {
			return err
		}
		entry := audit.Entry{App: action.AppUID, Act: "outbox." + string(choice), Summary: summary, Details: []string{uid.String()}}
		return actionlog.Audit(ctx, tx, audit.Actor{Person: viewer.Person}, entry)
	})
}

// obeyRules refuses to send again what a newer rule matches, since one person's word would then get round it.
func obeyRules(ctx context.Context, tx *database.Tx, viewer *policy.Access, action *models.Action) error {
	arguments, _ := exactjson.Parse([]byte(action.Arguments)) // they were checked
	check := rules.NewCheck(viewer, action)
	if err := check.Add(ctx, tx, policy.Deed{Tool: action.Tool, Arguments: arguments, Recipients: action.Recipients, Now: action.CreatedAt}); err != nil {
		return err
	}
	matched, err := check.Peek(ctx, tx)
	if refusal := matched.Overtaking(action); refusal != nil {
		return refusal
	}
	return err
}
