// Package playbooks is the pages on which admins manage what runs unattended: playbooks, templates and graduations.
package playbooks

import (
	"net/url"

	"remit/handlers/admin/appedit"
	"remit/internal/actions/graduation"
	"remit/internal/org/secrets"
	"remit/internal/work/playbook"
)

// Handler serves the pages.
type Handler struct {
	appedit.Editor
	Graduations graduation.Store
	Playbooks   *playbook.Service
	Secrets     *secrets.Store
	Inspector   playbook.Inspector
	PublicURL   *url.URL
}
