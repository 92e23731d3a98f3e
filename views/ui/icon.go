package ui

import (
	"fmt"

	"github.com/a-h/templ"

	"remit/static"
)

// Icon draws one of static/icons in the colour of the text. Screen readers skip it, so it needs words beside it.
func Icon(name string) templ.Component {
	shapes, found := static.Icon(name)
	if !found {
		return templ.Raw("", fmt.Errorf("static/icons has no %s.svg", name))
	}
	return templ.Raw(`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">` + shapes + `</svg>`)
}
