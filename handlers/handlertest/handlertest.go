// Package handlertest makes requests for the tests of handlers' own rules, with no server and no database.
package handlertest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"remit/internal/platform/fault"
)

// Context is that of a request whose answer is recorded. params are the names and values of its route's parameters.
func Context(request *http.Request, params ...string) echo.Context {
	c := echo.New().NewContext(request, httptest.NewRecorder())
	var names, values []string
	for i := 0; i < len(params); i += 2 {
		names, values = append(names, params[i]), append(values, params[i+1])
	}
	c.SetParamNames(names...)
	c.SetParamValues(values...)
	return c
}

// Get asks for an address.
func Get(address string, params ...string) echo.Context {
	return Context(httptest.NewRequest(http.MethodGet, address, nil), params...)
}

// Post sends a form to /form, parsed as a page's guard leaves it.
func Post(form url.Values, params ...string) echo.Context {
	request := httptest.NewRequest(http.MethodPost, "/form", nil)
	request.PostForm, request.Form = form, form
	return Context(request, params...)
}

// Form reads "a=1&a=2&b=any text". Nothing in it is escaped.
func Form(pairs string) url.Values {
	form := url.Values{}
	for pair := range strings.SplitSeq(pairs, "&") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			form.Add(name, value)
		}
	}
	return form
}

// Answer is what has been written to a context.
func Answer(c echo.Context) *httptest.ResponseRecorder {
	return c.Response().Writer.(*httptest.ResponseRecorder)
}

// Same fails the test unless two values have the same JSON.
func Same[T any](t testing.TB, got, want T) {
	t.Helper()
	spell := func(value T) string {
		text, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	if spell(got) != spell(want) {
		t.Errorf("got  %.2000s\nwant %.2000s", spell(got), spell(want))
	}
}

// Code is an error's code, and empty for no error.
func Code(err error) fault.Code {
	if err == nil {
		return ""
	}
	return fault.From(err).Code
}
