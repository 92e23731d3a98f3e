// Package design is the pages on which admins make apps, and give them tables: by hand, by import or by attaching,
// from sources too.
package design

import (
	"remit/handlers/admin/appedit"
	"remit/internal/apps"
	"remit/internal/gate"
	"remit/internal/org/auth"
	"remit/internal/org/sources"
	"remit/internal/platform/database"
	"remit/internal/work/browse"
	"remit/internal/work/uploads"
)

// Handler serves the pages.
type Handler struct {
	appedit.Editor
	Apps    *apps.Store
	Auth    *auth.Service
	Browse  *browse.Service
	DB      *database.DB
	Gate    *gate.Gate
	Sources *sources.Store
	Uploads *uploads.Store
}
