package registry

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

func init() {
	register(catalog.NotifyUser, notifyTool)
	register(catalog.AskHuman, askTool)
}

func personSchema(name, who string) *toolbox.Schema {
	return toolbox.String(name, who+", by email or uid.")
}

// addressee is member for someone who will read the call's text. A playbook must not quote to them what they may not see.
func addressee(ctx context.Context, call *toolbox.Call, argument string) (*policy.Access, error) {
	reader, err := member(ctx, call, argument)
	if err == nil && call.Action.Named != nil && !reader.SeesColumns(call.Action) {
		return nil, fault.New(fault.Forbidden, "the text quotes a column that is hidden from %s", reader.Person.Email).At(argument)
	}
	return reader, err
}

func notifyTool(kit) *toolbox.Tool {
	return &toolbox.Tool{
		Kind: models.KindNotification, Title: "Notify a person",
		Description: "Tell, alert or remind a member of this app inside Remit: it shows in their notifications, and needs no answer.",
		Risk:        models.Low,
		Input: toolbox.Object(personSchema("user_id", "Whom to tell").Needed(), toolbox.String("title", "").Needed(), long(toolbox.String("body", "")),
			toolbox.String("link", "A path on this site. /<table>/<uid> opens that row.")),
		Result: toolbox.Returns(toolbox.String("notification_uid", "").Needed()),
		Run: func(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
			note := models.Notification{UID: call.NewUID(), AppUID: call.Access.App.UID, Agent: call.Action.Agent, Body: call.Arguments.Get("body").Text}
			reader, err := addressee(ctx, call, "user_id")
			if err != nil {
				return outcome, err
			}
			if note.Title, err = limited(call, "title", 200); err != nil {
				return outcome, err
			}
			if note.Link, err = localLink(call.Access.App, call.Arguments.Get("link").Text); err != nil {
				return outcome, err
			}
			note.PersonUID = reader.Person.UID
			if len(note.Body) > 20_000 {
				return outcome, fault.Field("body", "passes the limit of 20,000 bytes")
			}
			outcome = toolbox.Outcome{Result: fmt.Appendf(nil, `{"notification_uid":%q}`, note.UID), Summary: "notify " + reader.Person.Email}
			return outcome, call.State.Gorm(ctx).Create(&note).Error
		},
	}
}

// localLink refuses what leads off this site, and turns a row's short path into its page.
func localLink(app *catalog.App, link string) (string, error) {
	if _, err := url.Parse(link); link != "" && (err != nil || link[0] != '/' || strings.HasPrefix(link, "//") || strings.Contains(link, `\`) || len(link) > 2000) {
		return "", fault.Field("link", "must be a path on this site, such as /<table>/<uid>")
	}
	if parts := strings.Split(link, "/"); len(parts) == 3 && app.Table(parts[1]) != nil {
		return "/apps/" + app.Slug + "/tables/" + parts[1] + "/rows/" + parts[2], nil
	}
	return link, nil
}

// QuestionFact labels the fact that is a question's text.
const QuestionFact = "Question"

func askTool(kit) *toolbox.Tool {
	options := toolbox.List("options", "The answers to choose from. Without them, any text will do.", toolbox.String("", ""), 20)
	options.Min = 0
	return &toolbox.Tool{
		Title: "Ask a person",
		Description: "Ask a member of this app a question, for a decision, a confirmation or a missing fact. The call answers pending, " +
			"and later gives their answer, or null if the time ran out.",
		Risk: models.Low, Kind: models.KindQuestion,
		Input: toolbox.Object(personSchema("user_id", "Whom to ask (in a chat, by default the person talking)"), long(toolbox.String("question", "")).Needed(), options,
			toolbox.String("timeout", `How long to wait, such as "24h".`)),
		Result: toolbox.Returns(toolbox.String("answer", "Null if the time ran out.").OrNull().Needed()),
		Run: func(ctx context.Context, call *toolbox.Call) (outcome toolbox.Outcome, err error) {
			asked, err := addressee(ctx, call, "user_id")
			if err != nil {
				return outcome, err
			}
			question, err := limited(call, "question", 4000)
			if err != nil {
				return outcome, err
			}
			if slices.ContainsFunc(call.Arguments.Get("options").Strings(), func(o string) bool { return o == "" || o != strings.TrimSpace(o) || len(o) > 200 }) {
				return outcome, fault.Field("options", "each must be text of 1 to 200 bytes, with no space around it")
			}
			outcome = toolbox.Outcome{
				Summary: "ask " + asked.Person.Email + " a question", Facts: []actionlog.Fact{{Label: QuestionFact, Text: question}},
				Question: &toolbox.Question{Owner: asked.Person.UID},
			}
			if timeout := call.Arguments.Get("timeout"); timeout.Given() {
				outcome.Question.Timeout, err = catalog.ParseSpan(timeout.Text)
			}
			return outcome, toolbox.Blame("timeout", err)
		},
	}
}
