package main

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"

	"remit/internal/lib/llm"
	"remit/internal/node/core"
	"remit/internal/node/demo"
	"remit/internal/org/openid"
	"remit/internal/tools/outbound"
	"remit/web"
)

type serveCommand struct {
	Listen string `default:"${listen}" help:"Address to listen on."`
	Demo   bool   `help:"Add a demo app, and print how to try it."`

	MetricsListen  string        `placeholder:"ADDRESS" help:"Serve Prometheus metrics at /metrics on this address, which asks for no key. Default: no metrics."`
	DrainDelay     time.Duration `placeholder:"SPAN" help:"After SIGTERM, fail /readyz but go on serving for this long, such as 5s, so that a load balancer notices."`
	TrustedProxies []network     `placeholder:"CIDR" help:"The proxies whose X-Forwarded-For is believed, such as 127.0.0.1 or 10.0.0.7,10.0.1.0/24. Default: none."`

	OIDCIssuer       string `group:"Sign-in" name:"oidc-issuer" placeholder:"URL" help:"An OpenID Connect provider, through which invited people may sign in. Register PUBLIC-URL/login/oidc/callback there."`
	OIDCClientID     string `group:"Sign-in" name:"oidc-client-id" placeholder:"ID" help:"Remit's client id at the provider."`
	OIDCClientSecret string `group:"Sign-in" name:"oidc-client-secret" placeholder:"SECRET" help:"Its secret, unless it is a public client."`
	OIDCName         string `group:"Sign-in" name:"oidc-name" placeholder:"NAME" help:"What the sign-in page calls the provider. Default: the issuer's host."`

	ModelProvider  string `group:"Model" placeholder:"NAME" help:"anthropic, openai (also for compatible servers) or openai-responses. Overrides the Settings page."`
	Model          string `group:"Model" placeholder:"NAME" help:"The model's name."`
	ModelURL       string `group:"Model" placeholder:"URL" help:"The provider's address, if it is not its own service."`
	ModelKey       string `group:"Model" placeholder:"KEY" help:"The provider's API key."`
	ModelMaxTokens int    `group:"Model" placeholder:"N" help:"The most tokens in one reply, its reasoning included (8192)."`
	EmbeddingModel string `group:"Model" placeholder:"NAME" help:"An embeddings model, for findCapability."`

	SMTPURL          string `group:"Providers" name:"smtp-url" placeholder:"URL" help:"smtp://user:password@host:587, or smtps://… Each of these overrides the Settings page."`
	MailFrom         string `group:"Providers" placeholder:"ADDRESS" help:"The sender of email."`
	SMTPTokenURL     string `group:"Providers" name:"smtp-token-url" placeholder:"URL" help:"For XOAUTH2: where client credentials get a token for the mail server."`
	SMTPClientID     string `group:"Providers" name:"smtp-client-id" placeholder:"ID" help:"The client's id there."`
	SMTPClientSecret string `group:"Providers" name:"smtp-client-secret" placeholder:"SECRET" help:"Its secret."`
	SMTPScope        string `group:"Providers" name:"smtp-scope" placeholder:"SCOPE" help:"The scope to ask for, if it is not Microsoft 365's."`
	SlackToken       string `group:"Providers" placeholder:"TOKEN" help:"A Slack bot token with chat:write."`
	SlackAppToken    string `group:"Providers" placeholder:"TOKEN" help:"A Slack app-level token with connections:write, so that people can decide from Slack."`
	SlackURL         string `group:"Providers" placeholder:"URL" help:"Slack's API, if it is not https://slack.com/api."`
	TwilioSID        string `group:"Providers" placeholder:"SID" help:"Twilio's account SID."`
	TwilioToken      string `group:"Providers" placeholder:"TOKEN" help:"Twilio's auth token."`
	TwilioFrom       string `group:"Providers" placeholder:"NUMBER" help:"The number that SMS come from."`
	TwilioURL        string `group:"Providers" placeholder:"URL" help:"Twilio's API, if it is not https://api.twilio.com."`
	OrgName          string `group:"Providers" placeholder:"NAME" help:"org.name in playbooks."`
	OrgDomain        string `group:"Providers" placeholder:"DOMAIN" help:"org.domain in playbooks."`
}

// network is a range of addresses, or a single one.
type network netip.Prefix

func (n *network) UnmarshalText(text []byte) error {
	prefix, err := netip.ParsePrefix(string(text))
	if address, notOne := netip.ParseAddr(string(text)); notOne == nil {
		prefix = netip.PrefixFrom(address, address.BitLen())
	} else if err != nil {
		return fmt.Errorf("%q is neither an address such as 10.0.0.7 nor a range such as 10.0.1.0/24", text)
	}
	*n = network(prefix)
	return nil
}

func (s *serveCommand) config() core.Config {
	var proxies []netip.Prefix
	for _, proxy := range s.TrustedProxies {
		proxies = append(proxies, netip.Prefix(proxy))
	}
	return core.Config{
		TrustedProxies: proxies,
		OpenID:         openid.Config{Issuer: s.OIDCIssuer, ClientID: s.OIDCClientID, ClientSecret: s.OIDCClientSecret, Name: s.OIDCName},
		Model:          llm.Config{Provider: s.ModelProvider, Model: s.Model, URL: s.ModelURL, Key: s.ModelKey, MaxTokens: s.ModelMaxTokens, EmbeddingModel: s.EmbeddingModel},
		Providers: outbound.Providers{
			SMTPURL: s.SMTPURL, MailFrom: s.MailFrom, SlackToken: s.SlackToken, SlackAppToken: s.SlackAppToken, SlackURL: s.SlackURL,
			SMTPTokenURL: s.SMTPTokenURL, SMTPClientID: s.SMTPClientID, SMTPClientSecret: s.SMTPClientSecret, SMTPScope: s.SMTPScope,
			TwilioSID: s.TwilioSID, TwilioToken: s.TwilioToken, TwilioFrom: s.TwilioFrom, TwilioURL: s.TwilioURL, OrgName: s.OrgName, OrgDomain: s.OrgDomain,
		},
	}
}

func (s *serveCommand) Run(ctx context.Context, at *installation) error {
	paceCollector()
	listener, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	var metrics net.Listener
	if s.MetricsListen != "" {
		if metrics, err = net.Listen("tcp", s.MetricsListen); err != nil {
			return fmt.Errorf("%w; choose another address with --metrics-listen", err)
		}
		defer metrics.Close()
	}
	if at.PublicURL == "" {
		at.PublicURL = "http://" + reachable(listener.Addr().(*net.TCPAddr))
	}
	node, err := at.open(ctx, s.config())
	if err != nil {
		return err
	}
	if err := node.Secrets.CheckKey(ctx, at.DatabaseURL == "" || at.SecretKey != ""); err != nil {
		return err
	}
	if err := rememberPublicURL(ctx, node); err != nil {
		return err
	}
	handler, err := web.New(ctx, node)
	if err != nil {
		return err
	}
	greeting, err := s.greeting(ctx, node)
	if err != nil {
		return err
	}
	if metrics != nil {
		defer serveMetrics(node, metrics)()
	}
	fmt.Fprint(os.Stdout, greeting)
	return serveUntil(ctx, handler, listener, s.DrainDelay)
}

// greeting says where the server is, and how to get in.
func (s *serveCommand) greeting(ctx context.Context, node *core.Core) (string, error) {
	text := fmt.Sprintf("Remit is at %s\n", node.PublicURL)
	if s.Demo {
		tour, err := demo.Install(ctx, node)
		if err != nil {
			return "", fmt.Errorf("add the demo: %w", err)
		}
		members := ""
		if len(tour.Members) > 0 {
			members = "  Also:       " + strings.Join(tour.Members, ", ") + ", with the same password\n"
		}
		return text + fmt.Sprintf(`
  Sign in:    %s
  Password:   %s
  Agent key:  %s
%[8]s
Have the agent try to delete invoice %[4]s:

  curl -s -X POST %[5]s/%[6]s/agent/tools/invoices_delete -H 'Authorization: Bearer %[3]s' -d '{"uid":"%[7]s"}'

The call is held. Approve it at %[5]s/autopilot, then fetch its result:

  curl -s %[5]s/%[6]s/agent/actions/ACTION_UID -H 'Authorization: Bearer %[3]s'

`, tour.Email, tour.Password, tour.Key, tour.Invoice, node.PublicURL, tour.App, tour.InvoiceUID, members), nil
	}
	path, err := node.Auth.SetupPath(ctx)
	if path != "" {
		text += fmt.Sprintf("\nThere is no admin yet. This link makes the first one, once:\n\n  %s%s\n\n", node.PublicURL, path)
	}
	return text, err
}
