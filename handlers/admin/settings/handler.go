// Package settings is the pages of the organization's settings: history, secrets, providers and the model.
package settings

import "remit/handlers/page"

// Handler serves the pages.
type Handler struct{ *page.Pages }
