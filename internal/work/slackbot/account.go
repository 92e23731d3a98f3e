package slackbot

import (
	"cmp"
	"context"

	"github.com/slack-go/slack"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

// Choice is where a person stands.
type Choice struct {
	// Offered means that an admin has set Slack up.
	Offered bool
	// Account names theirs in Slack. It is empty unless they have opted in.
	Account string
}

// Choice says whether a person decides in Slack.
func (s *Service) Choice(ctx context.Context, person *models.Person) (Choice, error) {
	w, err := s.workspace(ctx)
	if err != nil {
		return Choice{}, err
	}
	var account models.SlackAccount
	err = s.db.Gorm(ctx).Limit(1).Find(&account, "person_uid = ?", person.UID).Error
	return Choice{Offered: w.ready(), Account: account.Name}, err
}

// OptIn ties a person to the Slack account that has their email. They cannot name another.
func (s *Service) OptIn(ctx context.Context, person *models.Person) error {
	account, err := s.lookUp(ctx, person)
	if err != nil {
		return err
	}
	err = s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Gorm(ctx).Save(account).Error; err != nil {
			return err
		}
		return noteChoice(ctx, tx, person, audit.Entry{Act: "slack.opt_in", Summary: "decide in Slack as " + account.UserID})
	})
	if database.State(err) == database.UniqueViolation {
		return fault.New(fault.Conflict, "That Slack account already decides for someone else here.")
	}
	return err
}

func (s *Service) lookUp(ctx context.Context, person *models.Person) (*models.SlackAccount, error) {
	w, err := s.workspace(ctx)
	if err != nil {
		return nil, err
	} else if !w.ready() {
		return nil, fault.New(fault.NotConfigured, "An admin must first set Slack's two tokens, under Providers.")
	}
	api := w.client()
	user, err := api.GetUserByEmailContext(ctx, person.Email)
	if refusal(err) == "users_not_found" || (err == nil && (user.ID == "" || user.Deleted || user.IsBot)) {
		return nil, fault.New(fault.Conflict, "Nobody in the Slack workspace has the email %s. Your email there must be the one that you have here.", person.Email)
	}
	var direct *slack.Channel
	if err == nil {
		direct, _, _, err = api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{user.ID}})
	}
	if err == nil && direct == nil {
		err = errUnreadable
	}
	if err != nil {
		return nil, fault.New(fault.Upstream, "%s", w.explain(err, "bot"))
	}
	name := fault.Shorten(cmp.Or(user.RealName, user.Name, user.ID), 100)
	return &models.SlackAccount{PersonUID: person.UID, UserID: user.ID, Name: name, Channel: direct.ID}, nil
}

// OptOut ends that. No press counts from then on, and the messages that still wait lose their rows and buttons.
func (s *Service) OptOut(ctx context.Context, person *models.Person) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		gone := tx.Gorm(ctx).Delete(&models.SlackAccount{PersonUID: person.UID})
		if gone.RowsAffected == 0 {
			return gone.Error
		}
		return noteChoice(ctx, tx, person, audit.Entry{Act: "slack.opt_out", Summary: "stop deciding in Slack"})
	})
}

// noteChoice logs a choice, and has the person's messages written anew.
func noteChoice(ctx context.Context, tx *database.Tx, person *models.Person, entry audit.Entry) error {
	if _, err := tx.Exec(ctx, "UPDATE remit.slack_messages SET stamp = '' WHERE person_uid = $1", person.UID); err != nil {
		return err
	}
	return actionlog.Audit(ctx, tx, audit.Actor{Person: person}, entry)
}
