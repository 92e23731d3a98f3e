package web

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"
)

// Route is one line of the route table.
type Route struct {
	Method, Path string
	Guard        Guard
	Handle       echo.HandlerFunc
	// MaxBody is in bytes. Zero means the usual limit.
	MaxBody int64
}

func get(path string, guard Guard, handle echo.HandlerFunc) Route {
	return Route{Method: http.MethodGet, Path: path, Guard: guard, Handle: handle}
}

func post(path string, guard Guard, handle echo.HandlerFunc) Route {
	return Route{Method: http.MethodPost, Path: path, Guard: guard, Handle: handle}
}

// postOnce is post for a form that creates something. Sent twice, as by a double click, it creates only one.
func (s *Server) postOnce(path string, guard Guard, handle echo.HandlerFunc) Route {
	return post(path, guard, s.pages.Once(handle))
}

// Routes is every route that the server has.
func (s *Server) Routes() []Route {
	return slices.Concat(s.programRoutes(), s.oauthRoutes(), s.memberRoutes(), s.adminRoutes())
}
