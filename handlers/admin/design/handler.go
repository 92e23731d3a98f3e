// Package design is the pages on which admins make apps, and give them tables: by hand, by import or by attaching.
package design

import "remit/handlers/admin/appedit"

// Handler serves the pages.
type Handler struct{ appedit.Editor }
