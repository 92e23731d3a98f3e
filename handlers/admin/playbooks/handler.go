// Package playbooks is the pages on which admins manage what runs unattended: playbooks, templates and graduations.
package playbooks

import "remit/handlers/admin/appedit"

// Handler serves the pages.
type Handler struct{ appedit.Editor }
