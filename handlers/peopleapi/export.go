package peopleapi

import (
	"context"
	"encoding/json"
	"io"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/policy"
	"remit/internal/actions/actionlog"
	"remit/internal/actions/audit"
	"remit/internal/gate"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
	"remit/internal/platform/memory"
	"remit/models"
)

// exportBatch is how many entries are written before the person's rights are looked at again.
const exportBatch = 200

var errNoLog = fault.New(fault.Forbidden, "Exporting the log takes the grant %s.", policy.ReadLog)

// ExportLog streams the app's log as the person may see it: one action a line, newest first.
func (h Handler) ExportLog(c echo.Context) error { return h.exportLog(c, models.ViaREST) }

// DownloadLog is ExportLog for the Log page's button.
func (h Handler) DownloadLog(c echo.Context) error { return h.exportLog(c, models.ViaBrowser) }

func (h Handler) exportLog(c echo.Context, via models.Via) error {
	ctx, viewer := c.Request().Context(), handlers.Who(c).Viewer
	if !viewer.ReadsLog() {
		return errNoLog
	}
	sought, err := page.Sought(c)
	if err != nil {
		return err
	}
	q := actionlog.Query{
		Viewers: []*policy.Access{viewer}, Limit: exportBatch,
		Status: models.Status(c.QueryParam("status")), Agent: c.QueryParam("agent"), Tool: c.QueryParam("tool"),
		Playbook: c.QueryParam("playbook"), Sought: sought,
	}
	first, next, err := h.Log.List(ctx, q)
	if err != nil {
		return err
	}
	if err := h.Log.NoteExport(ctx, audit.Actor{Person: viewer.Person, Via: via}, viewer); err != nil {
		return err
	}
	page.Download(c, viewer.App.Slug+"-log.jsonl")
	c.Response().Header().Set(echo.HeaderContentType, "application/x-ndjson")
	if err = h.writeLog(ctx, c.Response(), q, first, next); err != nil && c.Response().Committed {
		// The status has left, so only the last line can say that the copy is not whole.
		_, err = c.Response().Write(append(actionlog.Refusal(database.Explain(err)).JSON(), '\n'))
	}
	return err
}

// writeLog writes a batch that has been listed, and those from next on.
func (h Handler) writeLog(ctx context.Context, out io.Writer, q actionlog.Query, batch []*models.Action, next string) error {
	for {
		get, err := h.Log.GetterOf(ctx, batch)
		if err != nil {
			return err
		}
		for _, entry := range batch {
			if err := h.writeEntry(ctx, out, q.Viewers[0], get, entry.UID.String()); err != nil {
				return err
			}
		}
		if q.Cursor = next; next == "" {
			return nil
		}
		if q.Viewers[0], err = h.stillReading(ctx, q.Viewers[0]); err != nil {
			return err
		}
		if batch, next, err = h.Log.List(ctx, q); err != nil {
			return err
		}
	}
}

// writeEntry writes one line, or one for each page of an effect that is larger than any call's.
func (h Handler) writeEntry(ctx context.Context, out io.Writer, viewer *policy.Access, get actionlog.Getter, uid string) error {
	for from := int64(0); ; {
		ctx, release := memory.Claim(ctx)
		line, err := h.presentTo(ctx, viewer, get, uid, from)
		if err == nil {
			err = json.NewEncoder(out).Encode(line)
		}
		release()
		if err != nil || line.next == 0 {
			return err
		}
		from = line.next
	}
}

// stillReading returns a person's access as it is now, if they may still read the log.
func (h Handler) stillReading(ctx context.Context, viewer *policy.Access) (*policy.Access, error) {
	person, err := h.Auth.Person(ctx, viewer.Person.UID.String())
	if err != nil {
		return nil, err
	}
	rights, err := h.Gate.Rights(ctx, gate.Caller{App: viewer.App.UID, Person: person})
	if err != nil {
		return nil, err
	} else if !rights.ReadsLog() {
		return nil, errNoLog
	}
	return rights.Access, nil
}
