package analysis

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/data/tables"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/plot"
	"remit/internal/lib/query"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/tools/charts"
	"remit/models"
)

const (
	// maxDescribed is the length up to which the tool's description lists the tables.
	maxDescribed = 4000
	// maxQueueing is the longest that a query waits for its turn.
	maxQueueing = 20 * time.Second
)

// Queries runs callers' own SQL. A query may keep a connection busy for long, so each caller has a few turns, and all
// together have fewer than agents have connections. Each database has its own, so one that stalls keeps none from another.
type Queries struct {
	parser *query.Parser
	// shared is how many turns there are in a database.
	shared int

	mu    sync.Mutex
	turns map[turnsOf]chan struct{}
}

// turnsOf is one caller in a database or, with no caller, all of them.
type turnsOf struct {
	source string
	caller uuid.UUID
}

// NewQueries shares out a pool of so many connections.
func NewQueries(parser *query.Parser, connections int) *Queries {
	return &Queries{parser: parser, shared: max(1, connections*4/10), turns: map[turnsOf]chan struct{}{}}
}

// decideSQL is the decision on the grant. An endpoint or a tool server that has its name keeps its meaning.
func decideSQL(access *policy.Access) policy.Decision {
	noun, _, _ := strings.Cut(policy.RunSQL, ":")
	if access.App.Binding(noun) != nil || slices.ContainsFunc(access.App.Endpoints, func(e *catalog.Endpoint) bool { return e.Action == policy.RunSQL }) {
		return policy.Decision{}
	}
	return access.Decide(policy.RunSQL)
}

func sqlSchema(description string) *toolbox.Schema {
	schema := toolbox.String("sql", description)
	schema.Code = true
	return schema
}

func (q *Queries) tool(access *policy.Access, roles []string) *toolbox.Tool {
	return &toolbox.Tool{
		Name: catalog.RunQuery, Title: "Ask a question in SQL", Risk: models.Low, Kind: models.KindRead, Roles: roles,
		Description: "Answer any question about the data with one PostgreSQL SELECT: joins, subqueries, WITH, windows, a median or percentile, ratios, " +
			"and who has none of something. Have it do the arithmetic, in place of listing rows. It stops at 1,000 rows. Days begin in " +
			access.App.Location().String() + "; timestamps come back in UTC, so cast a period to date. " + describeTables(access),
		Input: toolbox.Object(sqlSchema("One SELECT.").Needed()),
		Result: toolbox.Returns(append([]*toolbox.Schema{
			toolbox.Many("columns", "", toolbox.String("", "")).Needed(),
			toolbox.Many("rows", "Each has a value for each column.", toolbox.Many("", "", toolbox.Any("", ""))).Needed(),
			toolbox.Flag("truncated", "There are more rows."), toolbox.RowsLimited(),
		}, toolbox.Withholding()...)...),
		Queue: q.queue(access), Run: q.run,
	}
}

func describeTables(access *policy.Access) string {
	schema, text := tables.SchemaOf(access), "Tables:"
	for _, name := range schema.Names() {
		if text += "\n" + schema.Describe(name); len(text) > maxDescribed {
			return "It reads the tables that you can list. findCapability finds a table and its columns, and SELECT * FROM that table LIMIT 1 shows its keys too."
		}
	}
	return text
}

func (q *Queries) run(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
	selected, err := charts.Run(ctx, call.Session, q.parser, tables.SchemaOf(call.Access), call.Arguments.Get("sql").Text, call.MaxBytes)
	if err != nil {
		return toolbox.Outcome{}, err
	}
	out := append(exactjson.Texts(catalog.Names(selected.Columns)).Append([]byte(`{"columns":`)), `,"rows":[`...)
	for i, row := range selected.Rows {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, '['), strings.Join(row, ",")...), ']')
	}
	if out = append(out, ']'); selected.Truncated {
		out, err = append(out, `,"truncated":true`...), call.MayShorten("The answer passes the limit of 1,000 rows, or of 16 MiB.")
	}
	if selected.Limited {
		out = append(out, `,"rows_limited":true`...)
	}
	return toolbox.Outcome{Result: append(toolbox.AppendWithheld(out, selected.Withheld()), '}'), Summary: fault.Shorten(strings.TrimSpace("query "+strings.Join(selected.Tables(), ", ")), 200)}, err
}

// extendChart lets chartData take SQL in place of an aggregate.
func (q *Queries) extendChart(chart *toolbox.Tool, access *policy.Access, store *charts.Store) {
	for i, property := range chart.Input.Properties {
		if property.Name == "table" {
			optional := *property
			optional.Required, chart.Input.Properties[i] = false, &optional
		}
	}
	chart.Input.Properties = append(chart.Input.Properties, sqlSchema("A SELECT as for runQuery, in place of table and the aggregate. "+
		"It gives a label and then numbers, or else a label, the name of a series and one number."))
	ofAggregate := chart.Run
	chart.Queue, chart.Run = q.queue(access), func(ctx context.Context, call *toolbox.Call) (toolbox.Outcome, error) {
		given := call.Arguments
		if !given.Get("sql").Given() && !given.Get("table").Given() {
			return toolbox.Outcome{}, fault.Field("table", "is required, unless sql is given")
		} else if !given.Get("sql").Given() {
			return ofAggregate(ctx, call)
		}
		for _, argument := range given.Items {
			if argument.Given() && !slices.Contains([]string{"sql", "type", "title"}, argument.Key) {
				return toolbox.Outcome{}, fault.Field(argument.Key, "cannot be given beside sql")
			}
		}
		uid, address, figures, err := store.SaveSelect(ctx, call, given.Get("sql").Text, given.Get("title").Text, plot.Kind(given.Get("type").Text))
		if err != nil {
			return toolbox.Outcome{}, err
		}
		return toolbox.Outcome{Result: drawn(call, uid, address, figures), Summary: "draw a chart of a query"}, nil
	}
}

// queue returns the function by which a caller waits for a turn.
func (q *Queries) queue(access *policy.Access) func(context.Context, *catalog.App, string) (func(), error) {
	return func(ctx context.Context, _ *catalog.App, source string) (leave func(), err error) {
		own, shared := q.line(turnsOf{source, uidOf(access.Caller)}, max(1, q.shared*3/8)), q.line(turnsOf{source: source}, q.shared)
		ctx, cancel := context.WithTimeout(ctx, maxQueueing)
		defer cancel()
		select {
		case own <- struct{}{}:
			select {
			case shared <- struct{}{}:
				return func() { <-shared; <-own }, nil
			case <-ctx.Done():
				<-own
			}
		case <-ctx.Done():
		}
		return nil, &fault.Error{Code: fault.Unavailable, RetryAfter: 5, Message: "The query waited 20 seconds behind others that are running. Try again, with fewer at once."}
	}
}

func uidOf(caller policy.Caller) uuid.UUID {
	if caller.Agent != nil {
		return caller.Agent.UID
	} else if caller.Person != nil {
		return caller.Person.UID
	}
	return uuid.Max
}

func (q *Queries) line(of turnsOf, size int) chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.turns[of] == nil {
		q.turns[of] = make(chan struct{}, size)
	}
	return q.turns[of]
}
