// Package views_test holds what is true of all pages.
package views_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/a-h/templ"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/lib/plot"
	"remit/internal/lib/sheet"
	"remit/models"
	"remit/views/account"
	"remit/views/admin"
	"remit/views/autopilot"
	"remit/views/data"
	"remit/views/gallery"
	"remit/views/talk"
	"remit/views/ui"
	vt "remit/views/viewtest"
)

// TestWhatOthersWroteStaysText fills each page with markup wherever a person, an agent, a file or another server has a say.
func TestWhatOthersWroteStaysText(t *testing.T) {
	const m, script = vt.Markup, "javascript:alert(1)"
	many := []string{m}
	column := &catalog.Column{ID: 11, Name: "name", Type: catalog.TypeText, Description: m, Default: new(m)}
	table := &catalog.Table{ID: 10, Name: "bills", Description: m, Columns: []*catalog.Column{column}}
	playbook := &catalog.Playbook{Name: "chase", Description: m, Trigger: catalog.Trigger{ButtonLabel: m}, Steps: []*catalog.Step{{If: m, Tool: m}}}
	app := &catalog.App{Slug: "books", Name: m, Tables: []*catalog.Table{table}, Roles: []*catalog.Role{{Name: "clerk", Description: m}}}
	frame := vt.Frame(app, "/", true)
	view := frame.Viewer.View(table)

	form := ui.Form{Values: url.Values{"name": many, "search": many, "email": many}, Errors: map[string]string{"name": m, "email": m}}
	action := models.Action{
		Agent: m, Tool: m, Kind: models.KindWrite, Status: models.Pending, Arguments: m, Reasoning: m, Reason: m, Note: m, Conversation: m,
		Error: &models.Failure{Message: m}, ExpiresAt: new(time.Now()),
	}
	card := func(kind models.Kind, status models.Status, rows int) autopilot.Card {
		change := actionlog.RowChange{Table: table, Op: catalog.Update, Label: m, Fields: []actionlog.FieldChange{
			{Column: column, Before: new(m), After: new(m), Was: new(m), Changed: true, Moved: true},
		}}
		card := &actionlog.Card{
			Action: action, Headline: m, MayDecide: true, Options: many, Outcome: m, Edits: []actionlog.Edit{{By: m, Lines: many}},
			Changes: slices.Repeat([]actionlog.RowChange{change}, rows), Facts: []actionlog.Fact{{Label: m, Text: m}, {Label: actionlog.BodyFact, Text: m}},
		}
		card.Action.Kind, card.Action.Status = kind, status
		return autopilot.Card{Card: card, App: app}
	}
	write := card(models.KindWrite, models.Pending, 1)
	entries := autopilot.Entries{List: []autopilot.Entry{{Action: &action, Headline: m, App: m}}, Next: m}
	cells := catalog.Row{catalog.UIDColumn: new("0000-0000"), catalog.CreatedAtColumn: new(m), column.ID: new(m)}
	figures := &plot.Table{Title: m, Columns: []*catalog.Column{column}, Rows: [][]catalog.Cell{{new(m)}}}
	tool := &catalog.RemoteTool{Name: m, Accepted: catalog.ToolDefinition{Description: m, InputSchema: m}, Changed: &catalog.ToolDefinition{}}
	server := admin.ToolServer{
		ToolServer: &catalog.ToolServer{Name: "tracker", Tools: []*catalog.RemoteTool{tool}}, Failure: m,
		Changes: map[string][]admin.Difference{m: {{Name: "Description", Before: m, After: m + m}}},
	}
	file := admin.Sheet{Table: m, Sheet: &sheet.Sheet{Name: m, Notes: many, Columns: []*sheet.Column{{Header: m, Name: m, WhyText: m, First: m}}}}
	run := &models.Run{Playbook: "chase", Message: m}

	for name, component := range map[string]templ.Component{
		"a failure":     ui.Failure(m, m),
		"sign-in":       account.Login(form, true, account.Provider{Name: m, Link: script}),
		"consent":       account.Consent(account.ConsentPage{Client: &models.Client{Name: m}, Host: m, Agents: ui.Options(m)}),
		"the inbox":     autopilot.Inbox(autopilot.Queue{Entries: entries, Place: autopilot.Place{"agent": {m}}}, &write, false, autopilot.InboxExtras{Tasks: []autopilot.Task{{App: app, Title: m, Description: m, Due: m}}}),
		"many rows":     autopilot.Action(card(models.KindWrite, models.Executed, 9)),
		"a question":    autopilot.Action(card(models.KindQuestion, models.Pending, 0)),
		"a message":     autopilot.Action(card(models.KindMessage, models.Failed, 0)),
		"bulk":          autopilot.Bulk(autopilot.Several{Cards: []autopilot.Card{write, write}, Ticked: autopilot.Card.Doubtful}),
		"the outbox":    autopilot.Outbox([]autopilot.Card{write}, m),
		"the log":       autopilot.Log(entries, autopilot.LogFilter{Form: form, Tables: many, People: many}),
		"notifications": autopilot.Notifications([]models.Notification{{Title: m, Body: m, Agent: m, Link: script}}, m),
		"a run":         autopilot.Run(run, []models.RunStep{{Path: "1", Tool: m, Message: m}}, ui.Link{Label: m, Path: "/"}, nil),
		"home":          data.Home(entries, entries, nil, []*catalog.Playbook{playbook}),
		"a grid":        data.Grid(view, &data.Rows{View: view, Rows: []catalog.Row{cells}, Shown: view.Columns, Next: m}, data.Filter{Form: form, Shown: view.Columns}),
		"a row":         data.Row(&data.Record{View: view, Cells: cells}, form, nil, data.History{Events: []data.Event{{Entry: entries.List[0], Change: write.Changes[0]}}}, nil),
		"a deletion":    data.ConfirmWrite(data.Write{Title: m, Preview: write.Card, Sent: url.Values{m: many}}),
		"a chart":       gallery.Chart(gallery.Saved{Chart: &models.Chart{Title: m, Maker: m}, Filter: m}, figures, nil),
		"a shared one":  gallery.Shared("/share/x", figures, time.Now()),
		"a chat": talk.Chat(talk.Talk{Conversation: &models.Conversation{Title: m}, Turns: []talk.Turn{
			{ByPerson: true, Text: m}, {Text: m, Calls: []talk.Call{{Tool: m, Arguments: m, Answer: m, Chart: m}}},
		}}),
		"a table's design": admin.Design(table, form, form, form),
		"an import":        admin.ImportPreview(&models.Upload{Name: m}, nil, []admin.Sheet{file}, form),
		"attaching":        admin.Attach(admin.Picker{Sources: []string{m}, Candidates: []admin.Candidate{{RelationName: catalog.RelationName{Schema: m, Table: m}}}}, form),
		"a source":         admin.SourcePage(admin.Source{Faults: []string{m}, Facts: [][2]string{{m, m}}, Link: m}, admin.Picker{}, admin.SourceForms{}),
		"a confirmation":   admin.Confirm(admin.Confirmation{Steps: many, Losses: many, Warnings: many, Sent: url.Values{m: many}}),
		"roles":            admin.Roles(),
		"a tool server":    admin.ToolServerPage(server, form, admin.SignInPanel{}, true),
		"its review":       admin.Review(server, []admin.BoundTool{{RemoteTool: tool, As: m}}, form),
		"a playbook":       admin.Playbook(admin.PlaybookPage{PlaybookRow: admin.PlaybookRow{Playbook: playbook, Broken: m}, Runs: []*models.Run{run}}),
		"a rewind":         admin.RewindReport(&models.RewindReport{Cancelled: []models.RewindCall{{By: m, Summary: m, Recipients: many}}}, "/agent"),
	} {
		t.Run(name, func(t *testing.T) {
			page := vt.Render(ui.WithFrame(t.Context(), frame), t, component)
			if len(page.All("injected")) > 0 || slices.Contains(page.Attrs("a", "href"), script) {
				t.Error("text has become markup, or a link that runs")
			}
			if main := page.All("main")[0]; !strings.Contains(main.Text(), m) {
				t.Errorf("the text is not shown as it was written: %q", main.Text())
			}
		})
	}
}
