package page

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/views/ui"
)

const rejectionKey = "rejection"

type rejected struct {
	status   int
	problems []string
	fields   map[string]string
	// inDoubt means that the commit failed in a way that leaves unknown whether it took effect.
	inDoubt bool
}

func rejection(c echo.Context) *rejected {
	r, _ := c.Get(rejectionKey).(*rejected)
	return r
}

// Again answers a form that failed with the page that it was on, which then says why and keeps what was typed.
func Again(c echo.Context, err error, show echo.HandlerFunc) error { return AgainAt(c, err, "", show) }

// ShowAgain is Again for a page that has been put together already.
func (p *Pages) ShowAgain(c echo.Context, err error, page templ.Component) error {
	return Again(c, err, func(c echo.Context) error { return p.Show(c, page) })
}

// AgainAt is Again for a form that edits one part of the app file. path, such as "roles.clerk", is cut from the
// names of the error's fields, which leaves the names of the form's inputs.
func AgainAt(c echo.Context, err error, path string, show echo.HandlerFunc) error {
	shown := database.Explain(err)
	if shown.Code == fault.Internal {
		return err
	}
	r := &rejected{status: handlers.Status(shown), fields: FieldsAt(shown, path), inDoubt: errors.Is(err, database.ErrCommit)}
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		r.problems = append(r.problems, fieldLabel(name)+": "+r.fields[name])
	}
	if len(r.problems) == 0 {
		r.problems = []string{shown.Message}
	}
	handlers.RetryAfter(c, shown)
	c.Set(rejectionKey, r)
	return show(c)
}

// FieldsAt returns an error's fields by their names in a form that edits the part of the app file at path.
func FieldsAt(err *fault.Error, path string) map[string]string {
	fields := map[string]string{}
	for name, text := range err.Fields {
		if name == path {
			name = "name"
		}
		fields[strings.TrimPrefix(name, path+".")] = text
	}
	return fields
}

// Form returns the form that posts to action: as it was just sent if it was, and else with its defaults.
func Form(c echo.Context, action string, defaults url.Values) ui.Form {
	request := c.Request()
	if request.Method != http.MethodPost || request.URL.EscapedPath() != action {
		return ui.Form{Action: action, Values: defaults}
	}
	theirs, _ := c.Get(theirsKey).(map[string]string)
	return ui.Form{Action: action, Values: Posted(c), Errors: Errors(c), Theirs: theirs}
}

// Errors says what is wrong with each field of a form that was rejected.
func Errors(c echo.Context) map[string]string {
	if r := rejection(c); r != nil {
		return r.fields
	}
	return nil
}

// Posted returns what a form sent, which its route's guard has parsed.
func Posted(c echo.Context) url.Values { return c.Request().PostForm }

// Text returns what was typed, without the spaces around it.
func Text(c echo.Context, name string) string { return strings.TrimSpace(Lines(c, name)) }

// Lines returns what was typed in a textarea, with the line breaks that a browser adds taken back.
func Lines(c echo.Context, name string) string { return unixLines(Posted(c).Get(name)) }

func unixLines(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// Ticked reports whether a checkbox was.
func Ticked(c echo.Context, name string) bool { return Posted(c).Get(name) != "" }

// Flag is the value of a checkbox.
func Flag(ticked bool) []string {
	if ticked {
		return []string{"true"}
	}
	return nil
}

// Digest hashes what a confirmation page showed. Its form sends that back in ui.DigestField, and is shown again
// if the change would now do anything else.
func Digest(shown string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(shown))) }
