package peopleapi

import (
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/internal/access/catalog"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/models"
)

// rewound is a rewind's report. OK means that it is a preview, or complete.
type rewound struct {
	OK bool `json:"ok"`
	*models.RewindReport
}

func rewindBody() []*toolbox.Schema {
	return []*toolbox.Schema{
		toolbox.ForColumn(&catalog.Column{Name: "since", Type: catalog.TypeTimestamp, Required: true}),
		toolbox.ForColumn(&catalog.Column{Name: "dry_run", Type: catalog.TypeBoolean, Description: "Only say what it would do."}),
	}
}

// rewind previews a rewind, or begins one and gives it some time to end.
func (h Handler) rewind(c echo.Context, body body) error {
	since, err := time.Parse(time.RFC3339Nano, body.Get("since").Text)
	if err != nil {
		return fault.Field("since", "must be a time in RFC 3339")
	}
	ctx, viewer := c.Request().Context(), handlers.Who(c).Viewer
	if body.Get("dry_run").Text == "true" {
		report, err := h.Rewinds.Preview(ctx, viewer, c.Param("agent"), since)
		return answerRewind(c, report, err)
	}
	uid, err := h.Rewinds.Start(ctx, viewer, models.ViaREST, c.Param("agent"), since)
	if err != nil {
		return err
	}
	report, err := h.Rewinds.Get(ctx, viewer, uid.String(), h.Patience)
	return answerRewind(c, report, err)
}

// RewindReport gives a rewind's progress, or its report.
func (h Handler) RewindReport(c echo.Context) error {
	wait, err := handlers.Wait(c)
	if err != nil {
		return err
	}
	report, err := h.Rewinds.Get(c.Request().Context(), handlers.Who(c).Viewer, c.Param("uid"), wait)
	return answerRewind(c, report, err)
}

func answerRewind(c echo.Context, report *models.RewindReport, err error) error {
	if err != nil {
		return err
	}
	status := http.StatusOK
	if report.Status == models.Working {
		status = http.StatusAccepted
	}
	return c.JSON(status, rewound{report.DryRun || report.Status == models.Completed, report})
}
