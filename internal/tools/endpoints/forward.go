package endpoints

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/uuid"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/script"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// forwardJob is a request that has been decided on. Its JSON is a stored format. Forward is the admin's text, in which
// secrets count; Input is the caller's, and is never expanded.
type forwardJob struct {
	Action  uuid.UUID        `json:"action"`
	Forward *catalog.Forward `json:"forward"`
	Input   string           `json:"input"`
}

func (forwardJob) Kind() string { return "forward" }

// forward sends nothing. It enqueues a job, which goes with the savepoint unless the gate keeps the call.
func (s *Service) forward(ctx context.Context, forward *catalog.Forward, input script.Row, call *toolbox.Call) (toolbox.Outcome, error) {
	job := forwardJob{Action: call.Action.UID, Forward: forward, Input: inputJSON(input)}
	if _, _, err := s.request(ctx, call.State, job); err != nil {
		return toolbox.Outcome{}, err
	}
	facts := []actionlog.Fact{{Label: "Request", Text: forward.Method + " " + forward.URL}}
	if len(forward.Headers) > 0 {
		facts = append(facts, actionlog.Fact{Label: "Headers", Text: strings.Join(slices.Sorted(maps.Keys(forward.Headers)), ", ")})
	}
	facts = append(facts, actionlog.Fact{Label: "Input", Text: job.Input})
	return toolbox.Outcome{Facts: facts}, s.queue.Enqueue(ctx, call.State, job)
}

// request fills in a job's secrets, and also returns their values.
func (s *Service) request(ctx context.Context, db database.Querier, job forwardJob) (*http.Request, []string, error) {
	values, err := s.secrets.Values(ctx, db, secrets.UsedBy(job.Forward))
	if err != nil {
		return nil, nil, err
	}
	address := values.FillURL(secrets.Template(job.Forward.URL))
	var body io.Reader
	if job.Forward.Method != http.MethodGet {
		body = strings.NewReader(job.Input)
	}
	request, err := http.NewRequestWithContext(ctx, job.Forward.Method, address, body)
	if err != nil {
		return nil, nil, errors.New("the forward's URL cannot be read") // err would quote it, secrets and all
	}
	request.Header = http.Header{"Accept": {"application/json"}, "User-Agent": {"Remit"}, "Remit-Action": {job.Action.String()}}
	if body == nil {
		addQuery(request.URL, job.Input)
	} else {
		request.Header.Set("Content-Type", "application/json")
	}
	for name, template := range job.Forward.Headers {
		value := values.Fill(secrets.Template(template))
		if strings.ContainsAny(value, "\r\n\x00") {
			return nil, nil, fault.New(fault.NotConfigured, "The secret for the header %s holds a line break, so it cannot be sent.", name)
		}
		request.Header.Set(name, value)
	}
	used := values.All()
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		used = append(used, user.Username()+":"+password) // which is sent as one, in base64
	}
	return request, used, nil
}

// addQuery puts the input after the admin's own parameters, none of which it can replace.
func addQuery(address *url.URL, input string) {
	object, _ := exactjson.Parse([]byte(input)) // inputJSON wrote it
	fixed, added := address.Query(), url.Values{}
	for _, member := range object.Items {
		if member.Kind == exactjson.Object || member.Kind == exactjson.Array {
			member.Text = member.String()
		}
		if !fixed.Has(member.Key) {
			added.Set(member.Key, member.Text)
		}
	}
	address.RawQuery = strings.Trim(address.RawQuery+"&"+added.Encode(), "&")
}
