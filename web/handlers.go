package web

import (
	"remit/handlers/account"
	"remit/handlers/admin/agents"
	"remit/handlers/admin/appedit"
	"remit/handlers/admin/design"
	"remit/handlers/admin/people"
	"remit/handlers/admin/playbooks"
	"remit/handlers/admin/rules"
	"remit/handlers/admin/settings"
	"remit/handlers/admin/tooling"
	"remit/handlers/admin/webhooks"
	"remit/handlers/agentapi"
	"remit/handlers/autopilot"
	"remit/handlers/consent"
	"remit/handlers/data"
	"remit/handlers/gallery"
	"remit/handlers/mcp"
	"remit/handlers/peopleapi"
	"remit/handlers/talk"
	"remit/internal/node/core"
	"remit/internal/work/playbook"
)

// Only this package sees all of the node. Each handler gets the services that it uses, and no others.

func (s *Server) accountHandler() account.Handler {
	return account.Handler{
		Pages: s.pages, Auth: s.Auth, IdentityProvider: s.IdentityProvider, Notices: s.Notices, Slack: s.Slack, Logger: s.Logger,
		PublicURL: s.PublicURL,
	}
}

func (s *Server) autopilotHandler() autopilot.Handler {
	return autopilot.Handler{
		Pages: s.pages, DB: s.DB, Gate: s.Gate, Log: s.Log, Notices: s.Notices,
		Outbound: s.Outbound, Playbooks: s.Playbooks, Undoer: s.Undoer,
	}
}

func (s *Server) consentHandler() consent.Handler {
	return consent.Handler{Pages: s.pages, OAuth: s.OAuth, PublicURL: s.PublicURL}
}

func (s *Server) dataHandler() data.Handler {
	return data.Handler{Pages: s.pages, Browse: s.Browse, Gate: s.Gate, Log: s.Log}
}

func (s *Server) galleryHandler() gallery.Handler {
	return gallery.Handler{Pages: s.pages, Charts: s.Charts, Gate: s.Gate}
}

func (s *Server) talkHandler() talk.Handler {
	return talk.Handler{Pages: s.pages, Chat: s.Chat, Models: s.Models}
}

func (s *Server) agentapiHandler() agentapi.Handler {
	return agentapi.Handler{Chat: s.Chat, Gate: s.Gate, Log: s.Log, Patience: s.Patience, PublicURL: s.PublicURL}
}

func (s *Server) peopleapiHandler() peopleapi.Handler {
	return peopleapi.Handler{
		Auth: s.Auth, Gate: s.Gate, Log: s.Log, Playbooks: s.Playbooks, Rewinds: s.Rewinds,
		Undoer: s.Undoer, Patience: s.Patience, Apps: s.Apps, PublicURL: s.PublicURL,
	}
}

func (s *Server) designHandler() design.Handler {
	return design.Handler{Editor: s.editor(), Apps: s.Apps, Auth: s.Auth, Browse: s.Browse, DB: s.DB, Gate: s.Gate, Sources: s.Sources, Uploads: s.Uploads}
}

func (s *Server) agentsHandler() agents.Handler {
	return agents.Handler{
		Editor: s.editor(), Auth: s.Auth, Endpoints: s.Endpoints, Gate: s.Gate,
		Log: s.Log, Rewinds: s.Rewinds, Toolbox: s.Toolbox, PublicURL: s.PublicURL,
	}
}

func (s *Server) peopleHandler() people.Handler {
	return people.Handler{Editor: s.editor(), Auth: s.Auth, Gate: s.Gate, IdentityProvider: s.IdentityProvider, PublicURL: s.PublicURL}
}

func (s *Server) toolingHandler() tooling.Handler {
	return tooling.Handler{
		Editor: s.editor(), Apps: s.Apps, Endpoints: s.Endpoints, Gate: s.Gate, Remote: s.Remote,
		Secrets: s.Secrets, PublicURL: s.PublicURL, AllowStdioServers: s.AllowStdioServers,
	}
}

func (s *Server) playbooksHandler() playbooks.Handler {
	return playbooks.Handler{
		Editor: s.editor(), Graduations: s.Graduations, Playbooks: s.Playbooks, Secrets: s.Secrets,
		Inspector: playbook.Inspector{Toolbox: s.Toolbox, Known: &playbook.Toolboxes{}},
		PublicURL: s.PublicURL,
	}
}

func (s *Server) rulesHandler() rules.Handler {
	return rules.Handler{Editor: s.editor(), Auth: s.Auth, Gate: s.Gate, Log: s.Log}
}

func (s *Server) webhooksHandler() webhooks.Handler {
	return webhooks.Handler{Editor: s.editor(), Gate: s.Gate, Secrets: s.Secrets, Webhooks: s.Webhooks}
}

func (s *Server) settingsHandler() settings.Handler {
	return settings.Handler{
		Pages: s.pages, Apps: s.Apps, Log: s.Log, Chain: s.Chain, DB: s.DB, Models: s.Models, Outbound: s.Outbound,
		Retention: s.Retention, Secrets: s.Secrets, Slack: s.Slack,
	}
}

func (s *Server) editor() appedit.Editor { return appedit.NewEditor(s.pages, s.Apps, s.Gate) }

func (s *Server) mcpHandler() *mcp.Handler {
	return mcp.New(mcp.Config{Gate: s.Gate, Log: s.Log, Signals: s.Signals, Logger: s.Logger, PublicURL: s.PublicURL, Version: core.Version()})
}
