// Package core puts Remit's parts together. The server, the commands and the tests all start from it.
package core

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/actions/graduation"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/gate/toolbox"
	"remit/internal/lib/llm"
	"remit/internal/lib/query"
	"remit/internal/lib/script"
	"remit/internal/org/auth"
	"remit/internal/org/openid"
	"remit/internal/org/provider"
	"remit/internal/org/secrets"
	"remit/internal/org/sources"
	"remit/internal/platform/database"
	"remit/internal/platform/jobs"
	"remit/internal/platform/logs"
	"remit/internal/platform/metrics"
	"remit/internal/tools/analysis"
	"remit/internal/tools/approvals"
	"remit/internal/tools/changeset"
	"remit/internal/tools/charts"
	"remit/internal/tools/discovery"
	"remit/internal/tools/endpoints"
	"remit/internal/tools/language"
	"remit/internal/tools/outbound"
	"remit/internal/tools/records"
	"remit/internal/tools/registry"
	"remit/internal/tools/remote"
	"remit/internal/tools/undo"
	"remit/internal/work/browse"
	"remit/internal/work/chat"
	"remit/internal/work/notices"
	"remit/internal/work/oauth"
	"remit/internal/work/playbook"
	"remit/internal/work/retention"
	"remit/internal/work/rewind"
	"remit/internal/work/slackbot"
	"remit/internal/work/uploads"
	"remit/internal/work/webhooks"
)

// playbookWorkers is how many runs a node works on at once.
const playbookWorkers = 4

// Config is what an operator chooses.
type Config struct {
	// PublicURL is where people and agents reach this installation.
	PublicURL *url.URL
	// TrustedProxies are believed about whom they speak for. No other sender is.
	TrustedProxies []netip.Prefix
	Keys           secrets.KeySource
	// Model, unless it is zero, overrides the one that admins set.
	Model llm.Config
	// Providers override, one by one, those that admins set.
	Providers outbound.Providers
	// OpenID, unless it is zero, names a provider through which people may sign in.
	OpenID openid.Config
	Logger *slog.Logger
	// Patience is how long a call waits for another service before it answers running. Zero is actionlog.MaxWait.
	Patience time.Duration
	// AllowStdioServers lets admins connect tool servers that are programs on this machine.
	AllowStdioServers bool
	// ClientDocuments, if set, fetches OAuth clients' metadata documents in place of the guarded transport.
	ClientDocuments http.RoundTripper
}

// Core is one node.
type Core struct {
	Config
	DB      *database.DB
	Signals *database.Signals
	Apps    *apps.Store
	Auth    *auth.Service
	// IdentityProvider is nil unless people may sign in through one.
	IdentityProvider *openid.Provider
	OAuth            *oauth.Service
	Log              *actionlog.Log
	Toolbox          toolbox.Toolbox
	Gate             *gate.Gate
	Secrets          *secrets.Store
	Sources          *sources.Store
	Endpoints        *endpoints.Service
	Remote           *remote.Service
	Charts           *charts.Store
	Models           *provider.Models
	Chat             *chat.Service
	Outbound         *outbound.Service
	Playbooks        *playbook.Service
	Notices          *notices.Service
	Slack            *slackbot.Service
	Browse           *browse.Service
	Chain            actionlog.Chain
	Retention        retention.Service
	Rewinds          *rewind.Service
	Undoer           rewind.Undoer
	Graduations      graduation.Store
	Uploads          *uploads.Store
	Webhooks         *webhooks.Service
	Metrics          *metrics.Metrics

	queue   *jobs.Queue
	scripts *script.Pool
	parser  *query.Parser
}

// New returns a node on db. It starts nothing: a server must also call Run.
func New(db *database.DB, config Config) (_ *Core, err error) {
	config.Patience = cmp.Or(config.Patience, actionlog.MaxWait)
	c := &Core{
		Config: config, DB: db, Apps: apps.NewStore(db), Auth: auth.New(db), Secrets: secrets.NewStore(db, config.Keys),
		parser: query.NewParser(), Signals: database.NewSignals(db), scripts: script.NewPool(),
		Metrics: metrics.New(db, Version(), config.Logger, actionlog.BacklogSQL),
	}
	if c.queue, err = jobs.New(db, logs.Sparse(c.Logger)); err != nil {
		return nil, err
	}
	if c.Models, err = provider.New(db, c.Secrets, config.Model); err != nil {
		return nil, err
	}
	if c.IdentityProvider, err = openid.New(config.OpenID, c.PublicURL); err != nil {
		return nil, err
	}
	c.Charts = charts.NewStore(db, c.PublicURL, c.parser)
	queries := analysis.NewQueries(c.parser, int(db.Pool.Config().MaxConns))
	c.Sources = sources.New(db, c.Secrets)
	c.OAuth = oauth.New(db, c.Apps, c.PublicURL, c.ClientDocuments)
	c.Log = actionlog.New(db, c.Signals, c.PublicURL)
	c.Endpoints = endpoints.New(db, c.scripts, c.Secrets, c.queue)
	c.Remote = remote.New(db, c.Apps, c.Secrets, c.queue, remote.Options{AllowStdio: c.AllowStdioServers, Version: Version()})
	if c.Outbound, err = outbound.New(db, c.Apps, c.Secrets, c.queue, config.Providers); err != nil {
		return nil, err
	}
	c.Toolbox = toolbox.Toolbox{
		records.Tools, records.DeleteWhere, c.Endpoints.Tools, registry.Tools(c.Apps, c.Outbound), analysis.Tools(c.Charts, queries), language.Tools(c.Models),
		c.Remote.Tools, toolbox.CallCapability,
		changeset.Tools, undo.Tools, undo.Acts, notices.Acts, approvals.Tools(c.Log), discovery.Tools(c.Models, c.Logger),
	}
	c.Gate = gate.New(db, c.Apps, c.Auth, c.Log, c.Toolbox, c.Patience, c.Logger, c.Metrics.Call)
	c.Chat = chat.New(db, c.Signals, c.Gate, c.Log, c.Models, c.queue)
	c.Apps.InspectWith(playbook.Inspector{Toolbox: c.Toolbox})
	c.Apps.FollowWith(playbook.FollowRename, gate.FollowRename, charts.FollowRename, notices.FollowRename, graduation.FollowRename)
	c.Playbooks = &playbook.Service{DB: db, Signals: c.Signals, Apps: c.Apps, Gate: c.Gate, Log: c.Log, Secrets: c.Secrets, Outbound: c.Outbound, Inspector: playbook.Inspector{Toolbox: c.Toolbox}, Logger: c.Logger}
	c.Notices = &notices.Service{DB: db, Apps: c.Apps, Gate: c.Gate, Log: c.Log, Outbound: c.Outbound, PublicURL: c.PublicURL}
	c.Webhooks = &webhooks.Service{DB: db, Apps: c.Apps, Secrets: c.Secrets, PublicURL: c.PublicURL}
	c.Slack = slackbot.New(db, c.Gate, c.Log, c.Outbound, c.queue, c.PublicURL, c.Logger)
	c.Browse = browse.New(db, c.Gate, c.Log)
	c.Uploads = uploads.NewStore(db, c.Apps, c.Logger)
	c.Chain, c.Retention = actionlog.Chain{DB: db}, retention.Service{DB: db, Apps: c.Apps}
	c.Rewinds = rewind.New(db, c.Signals, c.Apps, c.Gate, c.queue)
	c.Undoer, c.Graduations = rewind.Undoer{DB: db, Log: c.Log, Gate: c.Gate}, graduation.Store{DB: db}
	return c, nil
}

// Close waits for imports and deliveries, and ends the node's child processes and its sessions with tool servers.
func (c *Core) Close() {
	c.Uploads.Wait()
	c.Webhooks.Wait()
	c.scripts.Close()
	c.parser.Close()
	c.Remote.Close()
}
