// Package charts saves aggregates to be drawn. A chart keeps its query and runs as whoever views it; only a public link
// keeps figures.
package charts

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"
	"gorm.io/gorm"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/plot"
	"remit/internal/lib/query"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/models"
)

const maxTitle = 200

// ErrNoChart answers for a chart that does not exist, or that is not the caller's to see.
var ErrNoChart = fault.New(fault.NotFound, "There is no such chart.")

// Store holds the charts of every app.
type Store struct {
	db        *database.DB
	publicURL *url.URL
	parser    *query.Parser
}

// NewStore returns the charts in db.
func NewStore(db *database.DB, publicURL *url.URL, parser *query.Parser) *Store {
	return &Store{db: db, publicURL: publicURL, parser: parser}
}

// Path is the page of a chart.
func Path(app *catalog.App, uid uuid.UUID) string {
	return "/apps/" + app.Slug + "/charts/" + uid.String()
}

// Chart is a saved chart that a caller can run.
type Chart struct {
	*models.Chart
	View  *policy.View
	Query Query
	// Select takes the place of Query, if it has SQL. View is then the first table that it reads.
	Select Select
}

// open returns nil if the chart's query names what the caller cannot see, or what is no longer there.
func open(stored *models.Chart, viewer *policy.Access) *Chart {
	table := viewer.App.TableByID(catalog.ID(stored.TableID))
	if table == nil || !viewer.View(table).May(catalog.List) {
		return nil
	}
	chart := &Chart{Chart: stored, View: viewer.View(table)}
	if json.Unmarshal([]byte(stored.Query), &chart.Query) != nil || json.Unmarshal([]byte(stored.Query), &chart.Select) != nil {
		return nil
	}
	// An admin is shown a chart that the schema has left behind, to learn why and to delete it.
	if _, err := chart.Query.Plan(chart.View); (err != nil || !chart.Select.Names.VisibleTo(viewer)) && !viewer.Admin() {
		return nil
	}
	return chart
}

// MadeBy reports whether the chart is the caller's own.
func (c *Chart) MadeBy(caller *policy.Access) bool {
	return actionlog.MadeBy(&models.Action{AppUID: &c.AppUID, AgentUID: c.AgentUID, PersonUID: c.PersonUID, KeyUID: c.KeyUID, Scope: caller.Scope}, caller)
}

// ManagedBy reports whether a person may delete the chart and revoke its links: an admin, or whoever asked for it.
func (c *Chart) ManagedBy(viewer *policy.Access) bool {
	return viewer.Admin() || (c.PersonUID != nil && *c.PersonUID == viewer.Person.UID)
}

// Tables names what the chart reads.
func (c *Chart) Tables() string {
	names := []string{c.View.Table.Name}
	for _, named := range c.Select.Names {
		if table := c.View.Access.App.TableByID(named.ID); table != nil && table != c.View.Table {
			names = append(names, table.Name)
		}
	}
	slices.Sort(names[1:])
	return strings.Join(names, ", ")
}

// Figures runs a chart's query.
func (s *Store) Figures(ctx context.Context, session tables.Session, c *Chart) (*Figures, error) {
	if c.Select.SQL != "" {
		selected, err := Run(ctx, session, s.parser, c.Select.Names.Schema(c.View.Access), c.Select.SQL, selectedBytes)
		if err != nil {
			return nil, err
		}
		return selected.figures(c.Title, plot.Kind(c.Kind))
	}
	figures, err := Compute(ctx, session, c.View, c.Query)
	if err != nil {
		return nil, err
	}
	figures.Title, figures.Kind = c.Title, plot.Kind(c.Kind)
	if err := figures.findRest(ctx, session, c.View, c.Query); err != nil {
		return nil, err
	}
	return figures, figures.nameReferences(ctx, session, c.View)
}

// Save keeps a chart of figures that a call has computed, and returns its uid and address.
func (s *Store) Save(ctx context.Context, call *toolbox.Call, view *policy.View, query Query, figures *Figures) (uuid.UUID, string, error) {
	if err := drawable(figures); err != nil {
		return uuid.Nil, "", err
	}
	stored, _ := json.Marshal(query) // strings and a number cannot fail
	return s.save(ctx, call, view.Table.ID, stored, figures)
}

func (s *Store) save(ctx context.Context, call *toolbox.Call, table catalog.ID, stored []byte, figures *Figures) (uuid.UUID, string, error) {
	action := call.Action
	chart := models.Chart{
		UID: call.NewUID(), AppUID: *action.AppUID, AgentUID: action.AgentUID, PersonUID: action.PersonUID, KeyUID: action.KeyUID, Maker: actionlog.Who(action),
		Title: figures.Title, Kind: string(figures.Kind), TableID: int32(table), Query: string(stored),
	}
	return chart.UID, s.publicURL.JoinPath(Path(call.Access.App, chart.UID)).String(), call.State.Gorm(ctx).Create(&chart).Error
}

func drawable(f *Figures) error {
	if err := fault.CheckText("title", f.Title, maxTitle); err != nil {
		return err
	}
	metrics := f.Columns[f.Groups:]
	switch {
	case f.Groups > 2:
		return fault.Field("group_by", "a chart can show at most two groupings")
	case f.Groups == 2 && len(metrics) > 1:
		return fault.Field("metrics", "a chart with two groupings can show only one metric")
	case f.Kind == plot.Pie && (f.Groups == 2 || (f.Groups == 1 && len(metrics) > 1)):
		return fault.Field("type", "a pie can show only one metric by one grouping")
	}
	for _, metric := range metrics {
		if !tables.Supports("sum", metric.Type) {
			return fault.Field("metrics", "%s is not a number, so it cannot be drawn", metric.Name)
		}
	}
	return nil
}

// Get returns a chart that the caller can run. An agent finds only its own.
func (s *Store) Get(ctx context.Context, caller *policy.Access, uid string) (*Chart, error) {
	return get(s.db.Gorm(ctx), caller, uid)
}

func get(db *gorm.DB, caller *policy.Access, uid string) (*Chart, error) {
	parsed, err := uuid.Parse(uid)
	if err != nil {
		return nil, ErrNoChart
	}
	var stored models.Chart
	if err := db.Limit(1).Find(&stored, "uid = ? AND app_uid = ?", parsed, caller.App.UID).Error; err != nil {
		return nil, err
	}
	if chart := open(&stored, caller); chart != nil && (caller.Agent == nil || chart.MadeBy(caller)) {
		return chart, nil
	}
	return nil, ErrNoChart
}

// List returns a page of the charts that a person can run, newest first, and the cursor of the next page.
func (s *Store) List(ctx context.Context, viewer *policy.Access, cursor string, limit int) (charts []*Chart, next string, err error) {
	last, err := uuid.Parse(cursor)
	if err != nil {
		last = uuid.Max
	}
	for {
		var batch []*models.Chart
		err := s.db.Gorm(ctx).Order("uid DESC").Limit(200).Find(&batch, "app_uid = ? AND uid < ?", viewer.App.UID, last).Error
		if err != nil || len(batch) == 0 {
			return charts, "", err
		}
		for _, stored := range batch {
			if chart := open(stored, viewer); chart != nil && len(charts) == limit {
				return charts, charts[limit-1].UID.String(), nil
			} else if chart != nil {
				charts = append(charts, chart)
			}
			last = stored.UID
		}
	}
}

// Delete removes a chart and its public links.
func (s *Store) Delete(ctx context.Context, viewer *policy.Access, chart *Chart) error {
	if !chart.ManagedBy(viewer) {
		return fault.New(fault.Forbidden, "Only an admin, or whoever made this chart, can delete it.")
	}
	return s.db.Transact(ctx, func(tx *database.Tx) error {
		if err := tx.Gorm(ctx).Delete(chart.Chart).Error; err != nil {
			return err
		}
		return actionlog.Audit(ctx, tx, audit.Actor{Person: viewer.Person}, audit.Entry{App: &chart.AppUID, Act: "chart.delete", Summary: "delete a chart", Details: []string{chart.UID.String()}})
	})
}
