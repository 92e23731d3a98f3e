// Package people is the pages on which admins manage people, and the members of an app.
package people

import "remit/handlers/admin/appedit"

// Handler serves the pages.
type Handler struct{ appedit.Editor }
