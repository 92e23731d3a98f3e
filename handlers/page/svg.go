package page

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"remit/internal/lib/plot"
)

// SVG sends a chart. It carries its own styles, and can run nothing.
func SVG(c echo.Context, chart plot.Chart) error {
	chart.Narrow = c.QueryParam("narrow") != ""
	c.Response().Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; sandbox")
	return c.Blob(http.StatusOK, "image/svg+xml", chart.SVG())
}
