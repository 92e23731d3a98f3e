package settings

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	views "remit/views/admin"
)

const secretsPath = "/settings/secrets"

func (h Handler) SecretList(c echo.Context) error {
	list, err := h.Secrets.List(c.Request().Context())
	if err != nil {
		return err
	}
	return h.Show(c, views.Secrets(list, page.Form(c, secretsPath, nil)))
}

func (h Handler) SetSecret(c echo.Context) error {
	name := page.Text(c, "name")
	if err := h.Secrets.Set(c.Request().Context(), handlers.Who(c).Actor(), name, page.Text(c, "value")); err != nil {
		return page.Again(c, err, h.SecretList)
	}
	return h.Done(c, secretsPath, "The secret "+name+" is set.")
}

func (h Handler) RemoveSecret(c echo.Context) error {
	if err := h.Secrets.Remove(c.Request().Context(), handlers.Who(c).Actor(), c.Param("name")); err != nil {
		return page.Again(c, err, h.SecretList)
	}
	return h.Done(c, secretsPath, "The secret is removed.")
}
