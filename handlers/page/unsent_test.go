package page

import (
	"errors"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/models"
	"remit/views/ui"
)

func TestAKeptFormExpires(t *testing.T) {
	pages, person := New(Config{CookieKey: []byte("key")}), &models.Person{}
	for age, want := range map[time.Duration]error{time.Minute: nil, 61 * time.Minute: errNotKept} {
		request := httptest.NewRequestWithContext(t.Context(), "POST", UnsentPath, nil)
		request.PostForm = url.Values{ui.UnsentField: {pages.Seal(Unsent{Person: person.UID.String(), Kept: time.Now().Add(-age)})}}
		c := echo.New().NewContext(request, httptest.NewRecorder())
		handlers.Identify(c, &handlers.Identity{Person: person})
		if _, err := pages.Unsealed(c); !errors.Is(err, want) {
			t.Errorf("after %v: got %v, want %v", age, err, want)
		}
	}
}
