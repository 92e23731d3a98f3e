package outbound

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"remit/internal/access/catalog"
	"remit/internal/actions/actionlog"
	"remit/internal/gate/toolbox"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/internal/platform/netguard"
	"remit/models"
)

const maxRedirects = 5

// request is a call_external. Its arguments show placeholders where its bindings have secrets.
type request struct {
	arguments exactjson.Value
	bindings  []models.Binding
	address   *url.URL
	private   []string
	// roams means that a redirect may lead to another host: nothing that an admin set was about this one.
	roams bool
}

func readRequest(app *catalog.App, action *models.Action, arguments exactjson.Value) (_ *request, err error) {
	r := &request{arguments: arguments, bindings: toolbox.Bound(action, arguments), private: app.Outbound.PrivateHosts}
	playbook := cmp.Or(app.Playbook(action.Playbook), &catalog.Playbook{})
	r.roams = action.Graduation == "" && len(app.Outbound.AllowedRecipients)+len(app.Outbound.ExcludeRecipientsIn)+
		len(playbook.Guardrails.AllowedRecipients)+len(playbook.Guardrails.ExcludeRecipientsIn) == 0
	if r.address, err = readAddress(arguments.Get("url").Text); err != nil {
		return nil, err
	}
	r.roams = r.roams && !app.AnswersOf(models.FromHost.Named(r.Recipients()[0])).Trusted
	if original, _ := exactjson.Parse([]byte(action.OriginalArguments)); len(r.bindings) > 0 && original.Given() {
		if was, err := readAddress(original.Get("url").Text); err != nil || was.Scheme != r.address.Scheme || was.Host != r.address.Host {
			return nil, fault.Field("url", "the call carries a secret, so its host cannot be changed")
		}
	}
	for _, header := range arguments.Get("headers").Items {
		if header.Kind == exactjson.Array || header.Kind == exactjson.Object || !httpguts.ValidHeaderFieldName(header.Key) ||
			!httpguts.ValidHeaderFieldValue(header.Text) || strings.EqualFold(header.Key, "Host") {
			return nil, fault.Field("headers", "%s is not a header that can be set, with a value on one line", fault.Quote(header.Key))
		}
	}
	if strings.ContainsRune(arguments.Get("body").Text, 0) {
		return nil, fault.Field("body", "cannot hold a NUL character")
	}
	// What is plainly private need not trouble an approver.
	if netguard.Barred(r.address, r.private) {
		return nil, errPrivate
	}
	return r, nil
}

var errPrivate = fault.New(fault.Forbidden, "is not a public address, and the app does not list it among its private_hosts").At("url")

func readAddress(text string) (*url.URL, error) {
	address, ok := netguard.ParseURL(strings.TrimSpace(text))
	if !ok {
		return nil, fault.Field("url", "must be an address such as https://example.com/path, with no user or password in it")
	}
	return address, nil
}

func (r *request) method() string { return cmp.Or(r.arguments.Get("method").Text, http.MethodGet) }

func (r *request) Recipients() []string {
	usual := map[string]string{"http": ":80", "https": ":443"}[r.address.Scheme]
	return []string{strings.TrimSuffix(strings.TrimSuffix(r.address.Host, usual), ".")}
}

func bodyText(body exactjson.Value) string {
	if body.Kind == exactjson.String || !body.Given() {
		return body.Text
	}
	return body.String()
}

func (r *request) Facts() []actionlog.Fact {
	var headers []string
	for _, header := range r.arguments.Get("headers").Items {
		headers = append(headers, header.Key+": "+header.Text)
	}
	var names []string
	for _, binding := range r.bindings {
		for _, part := range binding.Parts {
			if part.Secret != "" {
				names = append(names, part.Secret+" in "+strings.Join(binding.Path, "."))
			}
		}
	}
	return facts("Request", r.method()+" "+r.arguments.Get("url").Text, "Headers", strings.Join(headers, "\n"),
		"Body", bodyText(r.arguments.Get("body")), "Secrets filled in on sending", strings.Join(names, ", "))
}

// filled returns the arguments with their secrets, and the values of those.
func (r *request) filled(ctx context.Context, store *secrets.Store, db database.Querier) (arguments exactjson.Value, used []string, err error) {
	arguments = r.arguments
	for _, binding := range r.bindings {
		var text strings.Builder
		for _, part := range binding.Parts {
			if part.Secret != "" {
				if part.Text, err = store.Get(ctx, db, part.Secret); err != nil {
					return arguments, nil, err
				}
				used = append(used, part.Text)
				if binding.Path[0] == "url" {
					part.Text = secrets.InURL(part.Text)
				}
			}
			text.WriteString(part.Text)
		}
		arguments = arguments.WithAt(binding.Path, exactjson.Text(text.String()))
	}
	return arguments, used, nil
}

func (r *request) send(ctx context.Context, s *Service, _ Providers) delivery {
	arguments, used, err := r.filled(ctx, s.secrets, s.db.Pool)
	if err != nil {
		return refused(err)
	}
	var body io.Reader
	header := http.Header{"User-Agent": {"Remit"}}
	if given := arguments.Get("body"); given.Given() {
		body = strings.NewReader(bodyText(given))
		if json.Valid([]byte(bodyText(given))) {
			header.Set("Content-Type", "application/json")
		}
	}
	for _, given := range arguments.Get("headers").Items {
		header.Set(given.Key, given.Text)
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method(), strings.TrimSpace(arguments.Get("url").Text), body)
	if err != nil {
		return failed("The URL cannot be read.")
	}
	outgoing.Header = header
	response, connected, err := exchange(&http.Client{Timeout: sendTimeout, Transport: netguard.Transport(r.private...), CheckRedirect: r.follow}, outgoing)
	switch {
	case errors.Is(err, netguard.ErrPrivate) && connected:
		return refused(fault.New(fault.Forbidden, "The request was sent, and answered with a redirect to an address that is not public. That was not followed."))
	case errors.Is(err, netguard.ErrPrivate):
		return refused(errPrivate)
	case err != nil && connected:
		return inDoubt(r.address.Host + " did not answer.")
	case err != nil:
		return retry("%s cannot be reached: %s.", r.address.Host, secrets.Scrubber(used).Replace(err.Error()))
	}
	defer response.Body.Close()
	return delivery{status: models.Executed, result: secrets.ReadReply(response, used)}
}

// follow lets a redirect lead only to fetching something: what was approved for one address is not sent to another.
func (r *request) follow(next *http.Request, before []*http.Request) error {
	if len(r.bindings) > 0 || len(before) > maxRedirects || next.Method != http.MethodGet || (!r.roams && next.URL.Host != r.address.Host) {
		return http.ErrUseLastResponse
	}
	return nil
}
