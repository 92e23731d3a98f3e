package catalog

import "remit/models"

// Hook is a webhook that the app sends: a program's address, and what it is told of. The database reads its JSON too.
type Hook struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	// Secret names the secret with which its requests are signed.
	Secret string         `json:"secret"`
	Events []models.Event `json:"events"`
}

// Hook returns one of the app's webhooks, or nil.
func (a *App) Hook(name string) *Hook {
	return find(a.Webhooks, func(h *Hook) bool { return h.Name == name })
}
