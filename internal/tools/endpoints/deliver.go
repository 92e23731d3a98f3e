package endpoints

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/oneshot"
	"remit/models"
)

const (
	forwardTimeout  = time.Minute
	connectAttempts = 3
)

func inDoubt(why string) actionlog.Ending {
	return actionlog.Ending{Status: models.Unknown, Failure: fault.New(fault.Upstream, "%s The request may have arrived, so it is not sent again.", why)}
}

// deliver sends a forward at most once, and settles its action.
func (s *Service) deliver(ctx context.Context, job forwardJob) error {
	if due, err := actionlog.Due(ctx, s.db, job.Action, grantOf); !due {
		return err
	}
	// The request keeps its context, and is seen through even if the server is stopping.
	request, used, err := s.request(context.WithoutCancel(ctx), s.db.Pool, job)
	if err != nil && database.Explain(err).Transient() {
		return err
	}
	return actionlog.SendOnce(ctx, s.db, job.Action, inDoubt("Remit was interrupted while it was sending."), func(context.Context) actionlog.Ending {
		if err != nil {
			return actionlog.Ending{Status: models.Failed, Failure: fault.From(err)}
		}
		return send(request, used)
	})
}

func grantOf(app *catalog.App, action *models.Action) string {
	return cmp.Or(app.EndpointOfTool(action.Tool), &catalog.Endpoint{}).Action
}

// send tries again only while no connection was made, since only then is it sure that nothing was sent.
func send(request *http.Request, used []string) actionlog.Ending {
	client := oneshot.Client(forwardTimeout)
	started := time.Now()
	for attempt := 1; ; attempt++ {
		try, connected := oneshot.Watch(request)
		if request.GetBody != nil {
			try.Body, _ = request.GetBody() // it reads a string
		}
		response, err := client.Do(try)
		switch {
		case err == nil:
			defer response.Body.Close()
			return readReply(response, used)
		case connected():
			return inDoubt(request.URL.Host + " did not answer.")
		case attempt == connectAttempts || time.Since(started) > forwardTimeout/2:
			cause := errors.Unwrap(err) // err itself quotes the URL, secrets and all
			return actionlog.Ending{Status: models.Failed, Failure: fault.New(fault.Upstream, "%s cannot be reached (%v). Nothing was sent.", request.URL.Host, cause)}
		}
		time.Sleep(time.Duration(attempt) * 300 * time.Millisecond)
	}
}

func readReply(response *http.Response, used []string) actionlog.Ending {
	reply := secrets.ReadReply(response, used)
	if response.StatusCode/100 != 2 {
		said := cmp.Or(reply.Get(secrets.LeftOut).Text, reply.Get("body").String())
		return actionlog.Ending{Status: models.Failed, Failure: fault.New(fault.Upstream, "The service answered %d: %s", response.StatusCode, fault.Shorten(said, 500))}
	}
	return actionlog.Ending{Status: models.Executed, Result: reply.String()}
}
