package settings

import (
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/actions/actionlog"
	views "remit/views/admin"
)

const historyPath = "/settings/history"

func (h Handler) History(c echo.Context) error { return h.history(c, nil) }

func (h Handler) history(c echo.Context, verdict *actionlog.Verdict) error {
	span, err := h.Retention.Span(c.Request().Context())
	if err != nil {
		return err
	}
	size, err := h.Retention.Size(c.Request().Context())
	if err != nil {
		return err
	}
	return h.Show(c, views.History(page.Editor(c, historyPath, url.Values{"retention": {span}}), page.Form(c, historyPath+"/verify", nil), size.Entries, size.Disk, verdict))
}

func (h Handler) SaveRetention(c echo.Context) error {
	span, err := h.Retention.Span(c.Request().Context())
	if err == nil {
		err = page.Merge(c, url.Values{"retention": {span}})
	}
	if err == nil {
		err = h.Retention.SetSpan(c.Request().Context(), handlers.Who(c).Actor(), page.Text(c, "retention"))
	}
	if err != nil {
		return page.Again(c, err, h.History)
	}
	return h.Done(c, historyPath, "Saved.")
}

func (h Handler) VerifyLog(c echo.Context) error {
	var anchors []actionlog.Head
	if text := page.Text(c, "anchor"); text != "" {
		anchor, err := actionlog.ParseHead(text)
		if err != nil {
			return page.Again(c, err, h.History)
		}
		anchors = append(anchors, anchor)
	}
	verdict, err := h.Chain.Verify(c.Request().Context(), anchors...)
	if err != nil {
		return err
	}
	return h.history(c, &verdict)
}
