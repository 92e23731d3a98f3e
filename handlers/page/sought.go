package page

import (
	"path"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/internal/actions/actionlog"
	"remit/internal/platform/fault"
)

// Sought reads what the address asks of the log. A row may be given by its page's address. A time with no zone is the viewer's.
func Sought(c echo.Context) (sought actionlog.Sought, err error) {
	var problems fault.Problems
	asked := func(name string) string { return strings.TrimSpace(c.QueryParam(name)) }
	moment := func(name string) time.Time {
		at, err := time.Parse(time.RFC3339Nano, asked(name))
		if err != nil && asked(name) != "" {
			if at, err = ParseMoment(asked(name), Zone(c)); err != nil {
				problems.Add(name, "must be a date and a time, such as 2026-03-01T09:30:00Z")
			}
		}
		return at
	}
	sought = actionlog.Sought{Person: asked("person"), Table: asked("table"), Since: moment("since"), Until: moment("until")}
	if !sought.Until.IsZero() && !sought.Since.Before(sought.Until) {
		problems.Add("until", "must be after since")
	}
	if row := asked("row"); row != "" {
		if sought.Row, err = uuid.Parse(path.Base(row)); err != nil || sought.Row == uuid.Nil {
			problems.Add("row", "must be a row's uid, or the address of its page")
		}
	}
	return sought, problems.Err()
}
