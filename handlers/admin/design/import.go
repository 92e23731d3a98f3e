package design

import (
	"net/url"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/platform/fault"
	"remit/models"
	views "remit/views/admin"
	"remit/views/ui"
)

// importApp is the app to import into, or nil where the import makes one.
func importApp(c echo.Context) *catalog.App {
	if viewer := handlers.Who(c).Viewer; viewer != nil {
		return viewer.App
	}
	return nil
}

// inTable carries along the table for which the import was opened.
func inTable(c echo.Context, path string) string {
	if table := c.QueryParam("table"); table != "" {
		return path + "?" + url.Values{"table": {table}}.Encode()
	}
	return path
}

func (h Handler) UploadPage(c echo.Context) error {
	if importApp(c) == nil {
		return h.AppList(c)
	}
	return h.Show(c, views.Upload(inTable(c, page.Here(c, "import"))))
}

// Upload streams the file to the database, and leads to its preview.
func (h Handler) Upload(c echo.Context) error {
	noFile := fault.New(fault.Invalid, "Choose a CSV or XLSX file.")
	parts, err := c.Request().MultipartReader()
	if err != nil {
		return page.Again(c, noFile, h.UploadPage)
	}
	file, err := parts.NextPart()
	if err != nil || file.FileName() == "" {
		return page.Again(c, noFile, h.UploadPage)
	}
	upload, err := h.Uploads.Put(c.Request().Context(), handlers.Who(c).Person, file.FileName(), file)
	if err != nil {
		return page.Again(c, err, h.UploadPage)
	}
	return h.Done(c, inTable(c, c.Request().URL.EscapedPath()+"/"+upload.UID.String()), "")
}

// ImportPage shows an upload as it stands: to be looked over, under way, failed or done.
func (h Handler) ImportPage(c echo.Context) error {
	ctx := c.Request().Context()
	upload, err := h.Uploads.Get(ctx, handlers.Who(c).Person, c.Param("uid"))
	switch {
	case err != nil:
		return err
	case upload.Progress != "":
		c.Response().Header().Set("Refresh", "1")
		return h.Show(c, views.ImportProgress(upload))
	case upload.Outcome == nil:
		return h.preview(c, upload, url.Values{})
	case upload.Outcome.Failure != nil:
		failure := upload.Outcome.Failure
		return page.Again(c, &fault.Error{Code: fault.Code(failure.Code), Message: inPageWords(failure.Message), Fields: failure.Fields}, func(c echo.Context) error { return h.preview(c, upload, upload.Outcome.Choices) })
	}
	app, err := h.Apps.Get(ctx, upload.Outcome.App)
	if err != nil {
		return err
	}
	notesInPageWords(upload.Outcome.Notes)
	return h.Show(c, views.ImportDone(upload, app))
}

func (h Handler) preview(c echo.Context, upload *models.Upload, choices url.Values) error {
	form := ui.Form{Action: inTable(c, c.Request().URL.EscapedPath()), Values: choices, Errors: page.Errors(c)}
	sheets, err := h.Uploads.Inspect(c.Request().Context(), upload, readOptions(choices))
	suggest(choices, upload, importApp(c), sheets, c.QueryParam("table"))
	if err != nil {
		return h.ShowAgain(c, importFailure(err), views.ImportPreview(upload, importApp(c), nil, form))
	}
	shown := make([]views.Sheet, len(sheets))
	for i, s := range sheets {
		notesInPageWords(s.Notes)
		shown[i] = views.Sheet(*s)
	}
	return h.Show(c, views.ImportPreview(upload, importApp(c), shown, form))
}

func (h Handler) Import(c echo.Context) error {
	ctx, who, choices := c.Request().Context(), handlers.Who(c), page.Posted(c)
	upload, err := h.Uploads.Get(ctx, who.Person, c.Param("uid"))
	if err != nil {
		return err
	}
	if page.Text(c, "do") == "preview" || outdated(choices) {
		return h.preview(c, upload, choices)
	}
	job, err := readJob(choices)
	job.Commit = h.Gate.Commit
	if app := importApp(c); app != nil {
		job.App = app.UID
	} else {
		job.NewApp = withStarterAgent(newApp(c), job, page.Ticked(c, "starter"))
	}
	if err == nil {
		err = h.Uploads.Start(ctx, who.Actor(), upload, job, choices)
	}
	if err != nil {
		return page.Again(c, err, func(c echo.Context) error { return h.preview(c, upload, choices) })
	}
	return h.Done(c, c.Request().URL.EscapedPath(), "")
}
