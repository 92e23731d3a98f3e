package charts

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// Share makes a public link to a chart's figures as they are now. They are its facts, so that an approval is for
// these figures and no others.
func (s *Store) Share(ctx context.Context, call *toolbox.Call, uid string) (toolbox.Outcome, error) {
	chart, err := get(call.State.Gorm(ctx), call.Access, uid)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	figures, err := s.Figures(ctx, call.Session, chart)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	frozen, _ := json.Marshal(figures) // strings and numbers cannot fail
	from := figures.sources(chart.View)
	sources, _ := json.Marshal(from)
	link := models.ChartLink{
		ActionUID: call.Action.UID, ChartUID: chart.UID, Token: strings.ToLower(rand.Text()), Figures: string(frozen), Sources: string(sources),
	}
	return toolbox.Outcome{
		Result:  exactjson.Value{}.With("url", exactjson.Text(s.URL(link))).Append(nil),
		Summary: "share a chart by public link",
		Facts: []actionlog.Fact{
			{Label: "Who can see it", Text: "Anyone who has the link, with no sign-in."},
			{Label: actionlog.FiguresFact, Text: link.Figures, From: from},
		},
	}, call.State.Gorm(ctx).Create(&link).Error
}

// URL is a link's public address.
func (s *Store) URL(link models.ChartLink) string {
	return s.publicURL.JoinPath("share", link.Token).String()
}

// working selects the links that are neither revoked nor undone. The database itself revokes those whose data or
// maker has gone: see remit.orphaned_links.
func (s *Store) working(ctx context.Context) *gorm.DB {
	return s.db.Gorm(ctx).Where("revoked_at IS NULL AND " + actionlog.ExecutedSQL("action_uid"))
}

// Shared returns the link with that token.
func (s *Store) Shared(ctx context.Context, token string) (link models.ChartLink, err error) {
	if err := s.working(ctx).Limit(1).Find(&link, "token = ?", fault.Shorten(token, 64)).Error; err != nil || link.Token != "" {
		return link, err
	}
	return link, fault.New(fault.NotFound, "This link does not exist, or has been revoked.")
}

// Link is a working link, with the title of its chart.
type Link struct {
	models.ChartLink
	Title, URL string
}

// Links lists the working links of a chart, or with no uid those of the whole app, whether or not the chart can still be
// drawn. Their figures may be more than a viewer could compute, so a person sees only those that they made or approved,
// unless nothing is hidden from them.
func (s *Store) Links(ctx context.Context, viewer *policy.Access, chart string) (links []Link, err error) {
	query := s.working(ctx).Model(&models.ChartLink{}).Select("action_uid, chart_uid, token, chart_links.created_at, title").
		Joins("JOIN remit.charts c ON c.uid = chart_uid").Where("c.app_uid = ?", viewer.App.UID).Order("action_uid DESC")
	if chart != "" {
		uid, err := uuid.Parse(chart)
		if err != nil {
			return nil, ErrNoChart
		}
		query = query.Where("chart_uid = ?", uid)
	}
	if !viewer.SeesEverything() {
		query = query.Where(actionlog.MadeOrDecidedSQL("action_uid", "?"), viewer.Person.UID)
	}
	err = query.Scan(&links).Error
	for i := range links {
		links[i].URL = s.URL(links[i].ChartLink)
	}
	return links, err
}

// Revoke ends one of the links that Links gave a person.
func (s *Store) Revoke(ctx context.Context, viewer *policy.Access, link models.ChartLink) error {
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Gorm(ctx).Model(&link).Update("revoked_at", database.Now()).Error; err != nil {
			return err
		}
		entry := audit.Entry{App: &viewer.App.UID, Act: "chart.revoke", Summary: "revoke a chart's public link", Details: []string{link.ActionUID.String()}}
		return actionlog.Audit(ctx, tx, audit.Actor{Person: viewer.Person}, entry)
	})
}
