// Package agents is the pages on which admins manage roles and agents, with their keys, budgets and rewinds.
package agents

import "remit/handlers/admin/appedit"

// Handler serves the pages.
type Handler struct{ appedit.Editor }
