package page

import (
	"cmp"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/work/playbook"
	"remit/models"
	"remit/views/ui"
)

// RunRows links, by run, to the rows that set some runs off, as far as the viewer may read them.
func RunRows(c echo.Context, playbooks *playbook.Service, runs ...*models.Run) (map[uuid.UUID]ui.Link, error) {
	subjects, err := playbooks.Subjects(c.Request().Context(), handlers.Who(c).Viewer, runs...)
	links := map[uuid.UUID]ui.Link{}
	for run, row := range subjects {
		links[run] = ui.Link{Label: row.Table.Noun() + " " + cmp.Or(row.Label, row.UID), Path: Here(c, "tables", row.Table.Name, "rows", row.UID)}
	}
	return links, err
}
