// Package notices is what people are told without asking: notifications and tasks inside Remit, and by email or Slack,
// that something waits for them.
package notices

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/models"
)

// The channels by which a person can be told.
const (
	ByEmail = "email"
	BySlack = "slack"
)

// gap is the least time between two notices to one person.
const gap = 10 * time.Minute

// slackID matches the id of a member or a channel. Slack finds no person by name or by email.
var slackID = regexp.MustCompile(`^[UWCGD][A-Z0-9]{2,}$`)

// Service tells people.
type Service struct {
	DB        *database.DB
	Apps      *apps.Store
	Gate      *gate.Gate
	Log       *actionlog.Log
	Outbound  *outbound.Service
	PublicURL *url.URL
}

// Choice returns how a person wants to be told. Its channel is empty if not at all.
func (s *Service) Choice(ctx context.Context, person *models.Person) (choice models.NoticeChoice, err error) {
	err = s.DB.Gorm(ctx).Limit(1).Find(&choice, "person_uid = ?", person.UID).Error
	return choice, err
}

// Choose sets that. address is the person's id in Slack.
func (s *Service) Choose(ctx context.Context, person *models.Person, channel, address string) error {
	choice := &models.NoticeChoice{PersonUID: person.UID, Channel: channel, Address: fault.Shorten(address, 80)}
	switch {
	case channel == "":
		return s.DB.Gorm(ctx).Delete(choice).Error
	case channel != ByEmail && channel != BySlack:
		return fault.Field("channel", "must be email or slack")
	case channel == BySlack && !slackID.MatchString(address):
		return fault.Field("address", "must be your Slack member id, such as U012AB3CD: in your profile there, choose Copy member ID")
	}
	choice.ToldUntil = time.Now().Add(-gap)
	return s.DB.Gorm(ctx).Save(choice).Error
}

// Tell sends one notice to each person for whom something new waits. It holds a count and a link, and no data.
func (s *Service) Tell(ctx context.Context) (failures error) {
	var choices []models.NoticeChoice
	if err := s.DB.Gorm(ctx).Find(&choices, "told_until <= ?", time.Now().Add(-gap)).Error; err != nil {
		return err
	}
	for _, choice := range choices {
		failures = errors.Join(failures, s.tell(ctx, choice))
	}
	return failures
}

func (s *Service) tell(ctx context.Context, choice models.NoticeChoice) error {
	person, now := &models.Person{UID: choice.PersonUID}, database.Now()
	if err := s.DB.Gorm(ctx).Take(person).Error; err != nil {
		return err
	}
	viewers, err := s.Gate.Viewers(ctx, person)
	if err != nil {
		return err
	}
	fresh, err := s.Log.Count(ctx, actionlog.Query{Viewers: viewers, ToDecide: true, After: choice.ToldUntil})
	if err != nil || fresh == 0 {
		return err
	}
	// Of several nodes, the one that moves the time on sends.
	since := choice.ToldUntil
	claimed := s.DB.Gorm(ctx).Model(&choice).Where("told_until = ?", choice.ToldUntil).Update("told_until", now)
	if claimed.RowsAffected == 0 {
		return claimed.Error
	}
	err = s.send(ctx, person, choice, catalog.Count(fresh, "new action")+" to decide", "/autopilot")
	// One that may have arrived is not sent again, or a provider that answers badly would bring one every minute.
	if err != nil && !errors.Is(err, outbound.ErrInDoubt) {
		err = errors.Join(err, s.DB.Gorm(ctx).Model(&choice).Where("told_until = ?", now).Update("told_until", since).Error)
	}
	return err
}

// send tells a person something by the channel that they chose. link is a local path.
func (s *Service) send(ctx context.Context, person *models.Person, choice models.NoticeChoice, news, link string) error {
	tool, to := catalog.SendEmail, person.Email
	if choice.Channel == BySlack {
		tool, to = catalog.SendSlack, choice.Address
	}
	return s.Outbound.Send(ctx, tool, to, "Remit: "+news, "Remit: "+news+".\n"+s.PublicURL.JoinPath(link).String())
}
