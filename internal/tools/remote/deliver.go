package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/riverqueue/river"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/jobs"
	"remit/models"
)

const (
	maxResult = 4 << 20
	// maxQueued is how long a call waits for its turn at a busy server.
	maxQueued = 2 * time.Minute
)

// callJob is a call that has been decided on. Its JSON is a stored format.
type callJob struct {
	Action    uuid.UUID `json:"action"`
	Server    string    `json:"server"`
	Tool      string    `json:"tool"`
	Arguments string    `json:"arguments"`
	Basis     string    `json:"basis"`
	// Confirm has the server list its tools first, so that no change is missed between two discoveries.
	Confirm bool      `json:"confirm"`
	Decided time.Time `json:"decided"`
}

func (callJob) Kind() string { return "tool_server_call" }

func (callJob) InsertOpts() river.InsertOpts { return river.InsertOpts{Queue: jobs.ToolServers} }

func notSent(cause error) actionlog.Ending {
	failure := fault.From(cause)
	return actionlog.Ending{Status: models.Failed, Failure: fault.New(failure.Code, "%s The call was not made.", failure.Message)}
}

func inDoubt(why string) actionlog.Ending {
	return actionlog.Ending{Status: models.Unknown, Failure: fault.New(fault.Upstream, "%s The call may have run, so it is not sent again.", why)}
}

// deliver makes a call at most once, and settles its action.
func (s *Service) deliver(ctx context.Context, job callJob) error {
	since := job.Decided
	due, err := actionlog.Due(ctx, s.db, job.Action, func(app *catalog.App, action *models.Action) string {
		// Neither an undo window nor a pause counts as waiting for a turn.
		since = slices.MaxFunc([]time.Time{*cmp.Or(action.SendAt, &job.Decided), app.Pause.Lifted}, time.Time.Compare)
		return job.Server + ":" + job.Tool
	})
	if !due {
		return err
	}
	select {
	case s.links.to(job.Server).calls <- struct{}{}:
		defer func() { <-s.links.to(job.Server).calls }()
	default:
		if time.Since(since) < maxQueued {
			return river.JobSnooze(250 * time.Millisecond)
		}
		return s.once(ctx, job, func(context.Context) actionlog.Ending {
			return notSent(fault.New(fault.Upstream, "The tool server %s is too busy with other calls.", job.Server))
		})
	}
	t, open, err := s.ready(ctx, job, job.Confirm)
	if err != nil && (ctx.Err() != nil || database.Explain(err).Transient()) {
		return err
	}
	return s.once(ctx, job, func(ctx context.Context) actionlog.Ending {
		if err != nil {
			return notSent(err)
		}
		return s.insist(ctx, job, t, open)
	})
}

// insist sends a call again if the server cannot have acted on it: once with a new token if that was refused, and once
// for any other cause, since the server has most likely restarted and forgotten the session.
func (s *Service) insist(ctx context.Context, job callJob, t *target, open *session) actionlog.Ending {
	for renewed, retried := false, false; ; {
		var denied denial
		var err error
		switch end, unsent := s.send(denied.watch(ctx), job, t, open); {
		case unsent && denied.concerns(t):
			err, renewed = s.overcome(ctx, job.Server, t, &denied, renewed), true
		case unsent && !retried:
			retried = true
		default:
			return end
		}
		if err == nil {
			t, open, err = s.ready(ctx, job, true)
		}
		if err != nil {
			return notSent(err)
		}
	}
}

// once settles a job's action by call, unless an earlier run of the job may already have made it.
func (s *Service) once(ctx context.Context, job callJob, call func(context.Context) actionlog.Ending) error {
	return actionlog.SendOnce(ctx, s.db, job.Action, inDoubt("Remit was interrupted while it was calling."), call)
}

// ready returns a session with the job's server, if the tool there is still the one that was decided on. A new session
// always starts with a discovery.
func (s *Service) ready(ctx context.Context, job callJob, confirm bool) (*target, *session, error) {
	server, err := s.apps.Server(ctx, job.Server)
	if err != nil {
		return nil, nil, err
	}
	t, err := s.reach(ctx, server)
	if err != nil {
		return nil, nil, err
	}
	l := s.links.to(job.Server)
	open := l.open(t)
	if l.announced.Swap(false) || open == nil || confirm {
		if open, err = s.discover(ctx, server, t); err != nil {
			return nil, nil, err
		}
		if server, err = s.apps.Server(ctx, job.Server); err != nil {
			return nil, nil, err
		}
	}
	if tool := server.Tool(job.Tool); tool == nil || !tool.Offered() || basis(server, tool) != job.Basis {
		return nil, nil, fault.New(fault.Stale, "The tool %s on %s has changed or gone since this call was decided on.", job.Tool, job.Server)
	}
	return t, open, nil
}

// send reports unsent only if the server cannot have acted on the call.
func (s *Service) send(ctx context.Context, job callJob, t *target, open *session) (end actionlog.Ending, unsent bool) {
	var call arrival
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, arrivalKey{}, &call), t.CallTimeout())
	defer cancel()
	result, err := open.CallTool(ctx, &sdk.CallToolParams{Name: job.Tool, Arguments: json.RawMessage(job.Arguments)})
	refusal := refusalIn(err, "tools/call")
	switch {
	case err == nil:
		return readResult(result, t.used), false
	case ctx.Err() != nil:
		return inDoubt("The tool server " + job.Server + " did not answer within " + t.CallTimeout().String() + "."), false
	case !t.Stdio() && !call.possible.Load():
		return notSent(fault.New(fault.Upstream, "The tool server %s did not take the call: %s.", job.Server, t.explain(err))), true
	case refusal != nil:
		return actionlog.Ending{Status: models.Failed, Failure: fault.New(fault.Upstream, "The tool server %s answered with error %d: %s", job.Server, refusal.Code, t.explain(refusal))}, false
	}
	s.links.to(job.Server).drop(open)
	return inDoubt("The tool server " + job.Server + " gave no answer that can be read: " + t.explain(err) + "."), false
}

// refusalIn returns the error with which a server has answered a request, or nil. The SDK gives its own failures that
// type too, but wraps them in more words.
func refusalIn(err error, method string) *jsonrpc.Error {
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && err.Error() == `calling "`+method+`": `+refusal.Message {
		return refusal
	}
	return nil
}

// readResult keeps a result as it came, but for secrets and for what belongs to the session that it came in.
func readResult(result *sdk.CallToolResult, used []string) actionlog.Ending {
	if result.NeedsInput() {
		return actionlog.Ending{Status: models.Failed, Failure: fault.New(fault.Upstream, "The tool asks for further input, which Remit does not pass on.")}
	}
	maps.DeleteFunc(result.Meta, func(key string, _ any) bool { return strings.HasPrefix(key, "io.modelcontextprotocol/") })
	if result.Content == nil {
		result.Content = []sdk.Content{}
	}
	raw, _ := json.Marshal(result) // it was JSON a moment ago
	value, err := exactjson.Parse(raw)
	if err != nil || len(raw) > maxResult {
		value, _ = exactjson.Parse([]byte(`{"content":[{"type":"text","text":"The call ran, but its result passes the limit of 4 MiB or of 64 levels, so it is left out."}],"isError":true}`))
	}
	value = secrets.Scrub(value.Without("resultType"), used)
	end := actionlog.Ending{Status: models.Executed, Result: value.String()}
	if result.IsError {
		var said string
		for _, block := range value.Get("content").Items {
			said = cmp.Or(said, block.Get("text").Text)
		}
		end.Status = models.Failed
		end.Failure = fault.New(fault.Upstream, "The tool reported an error: %s", fault.Shorten(said, 1000))
	}
	return end
}
