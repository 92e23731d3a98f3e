package slackbot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"remit/internal/actions/actionlog"
	"remit/internal/gate"
	"remit/internal/platform/fault"
	"remit/models"
)

// reader is a message's person as they are now, with its call as they may see it.
type reader struct {
	person *models.Person
	// optedIn means that the message is in the account in which they decide.
	optedIn bool
	// card is nil unless they have opted in, and may know of the call.
	card *actionlog.Card
	app  string
	// waits means that the call is held, and over that nothing more will come of it.
	waits, over bool
}

func (s *Service) reader(ctx context.Context, m *models.SlackMessage) (r reader, err error) {
	r.person = &models.Person{UID: m.PersonUID}
	if err := s.db.Gorm(ctx).Take(r.person).Error; err != nil {
		return r, err
	}
	account := s.db.Gorm(ctx).Limit(1).Find(&models.SlackAccount{}, "person_uid = ? AND user_id = ? AND channel = ?", m.PersonUID, m.UserID, m.Channel)
	if account.Error != nil {
		return r, account.Error
	}
	r.optedIn = account.RowsAffected == 1 && !r.person.Disabled
	action, err := s.log.Get(ctx, m.ActionUID.String())
	if errors.Is(err, actionlog.ErrNoAction) {
		r.over = true
		return r, nil
	} else if err != nil {
		return r, err
	}
	if r.waits, r.over = action.Status == models.Pending, action.Status.Settled(); !r.optedIn {
		return r, nil
	}
	rights, err := s.gate.Rights(ctx, gate.Caller{App: *action.AppUID, Person: r.person})
	if fault.Is(err, fault.NotFound) { // the app is deleted
		return r, nil
	} else if err == nil && actionlog.MaySee(action, rights.Access) {
		r.app = cmp.Or(rights.App.Name, rights.App.Slug)
		r.card, err = s.log.Card(ctx, action, rights.Access)
	}
	return r, err
}

// approved reports whether the reader's approval stands, and they have no other to give.
func (r reader) approved() bool {
	return r.card != nil && !r.card.MayApprove() &&
		slices.ContainsFunc(r.card.Approvals, func(a actionlog.Approval) bool { return a.By == r.person.Email })
}

// asked reports whether the call waits for the reader.
func (r reader) asked() bool { return r.waits && r.card != nil && r.card.MayDecide && !r.approved() }

// offered reports whether the reader may decide the call in Slack.
func (r reader) offered() bool { return r.asked() && r.card.MayApprove() && linkOnly(r.card) == "" }

// content is a message as it should read.
type content struct {
	// preview is for Slack's notification, which may show on a locked phone, so it holds no data.
	preview string
	blocks  []slack.Block
}

func (s *Service) content(m *models.SlackMessage, r reader) content {
	c := content{preview: "A call no longer waits for you in Remit."}
	if r.asked() {
		c.preview = "A call waits for you in Remit."
	}
	if r.card != nil && linkOnly(r.card) == "" && (r.asked() || r.approved() || !r.waits) {
		c.blocks = append(c.blocks, section(oneLine("In "+fault.Shorten(r.app, 100)+":")))
	}
	for _, text := range r.words(c.preview) {
		c.blocks = append(c.blocks, section(text))
	}
	switch {
	case m.Deciding:
		c.blocks = append(c.blocks, section("Remit has your press, and is working on it."))
	case m.Outcome != "":
		c.blocks = append(c.blocks, section(m.Outcome))
	}
	if r.offered() && !m.Deciding {
		value := button{Message: m.UID, Revision: r.card.Action.Revision, Presses: m.Presses}.String()
		c.blocks = append(c.blocks, slack.NewActionBlock("",
			slack.NewButtonBlockElement(string(models.Approve), value, plain("Approve")).WithStyle(slack.StylePrimary),
			slack.NewButtonBlockElement(string(models.Skip), value, plain("Skip"))))
	}
	link := fmt.Sprintf("<%s|Open it in Remit>", slackutilsx.EscapeMessage(s.publicURL.JoinPath(actionlog.Path(m.ActionUID)).String()))
	// With the version, a press is always answered by an update, even if Slack shows other than what it was last sent.
	c.blocks = append(c.blocks, slack.NewContextBlock(fmt.Sprint(marker(m), " ", m.Version), slack.NewTextBlockObject(slack.MarkdownType, link, false, true)))
	return c
}

// marker starts the id of a block by which a message can be found again.
func marker(m *models.SlackMessage) string { return "remit " + m.UID.String() }

// words is what the reader is told of the call. bare is what can be said with no data.
func (r reader) words(bare string) []string {
	if !r.optedIn {
		return []string{"You no longer decide in Slack."}
	} else if r.card == nil {
		return []string{bare}
	}
	const moreNeeded = "You approved; more approvals are needed."
	a, why := &r.card.Action, linkOnly(r.card)
	switch {
	case !r.waits && why != "":
		return []string{ending(r.card)}
	case !r.waits:
		return []string{oneLine(actionlog.Who(a) + ": " + r.card.Headline), ending(r.card)}
	case r.approved() && why != "":
		return []string{moreNeeded}
	case r.approved():
		return append(paragraphs(r.card), moreNeeded)
	case why != "":
		return []string{bare + " " + why}
	case !r.asked():
		return []string{bare}
	case r.card.Barred != "":
		return append(paragraphs(r.card), oneLine(r.card.Barred))
	}
	return paragraphs(r.card)
}

// plain is text in which Slack finds no mention, link, emoji or markup.
func plain(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, slackutilsx.EscapeMessage(text), false, false)
}

func section(text string) slack.Block { return slack.NewSectionBlock(plain(text), nil, nil) }

func (c content) digest() []byte {
	blocks, _ := json.Marshal(c.blocks) // plain data cannot fail
	sum := sha256.Sum256(blocks)
	return sum[:]
}

func (c content) option() slack.MsgOption {
	return slack.MsgOptionCompose(slack.MsgOptionText(c.preview, false), slack.MsgOptionBlocks(c.blocks...),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
}
