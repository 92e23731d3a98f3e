// Package settings is the pages of the organization's settings: history, secrets, providers and the model.
package settings

import (
	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	"remit/internal/apps"
	"remit/internal/org/provider"
	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/tools/outbound"
	"remit/internal/work/retention"
	"remit/internal/work/slackbot"
)

// Handler serves the pages.
type Handler struct {
	*page.Pages
	Apps      *apps.Store
	Log       *actionlog.Log
	Chain     actionlog.Chain
	DB        *database.DB
	Models    *provider.Models
	Outbound  *outbound.Service
	Retention retention.Service
	Secrets   *secrets.Store
	Slack     *slackbot.Service
}
