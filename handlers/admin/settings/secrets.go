package settings

import (
	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	views "remit/views/admin"
	"remit/views/ui"
)

const secretsPath = "/settings/secrets"

func (h Handler) SecretList(c echo.Context) error {
	list, err := h.Secrets.List(c.Request().Context())
	if err != nil {
		return err
	}
	users, err := h.secretUsers(c)
	if err != nil {
		return err
	}
	return h.Show(c, views.Secrets(list, users, page.Form(c, secretsPath, nil)))
}

func (h Handler) SetSecret(c echo.Context) error {
	name := page.Text(c, "name")
	if err := h.Secrets.Set(c.Request().Context(), handlers.Who(c).Actor(), name, page.Text(c, "value")); err != nil {
		return page.Again(c, err, h.SecretList)
	}
	return h.Done(c, secretsPath, "The secret "+name+" is set.")
}

func (h Handler) RemoveSecret(c echo.Context) error {
	ctx, name := c.Request().Context(), c.Param("name")
	users, err := h.secretUsers(c)
	if err != nil {
		return err
	}
	return h.Remove(c, ui.Removal{
		Question: ui.Question{Button: "Remove the secret", Back: secretsPath}, Thing: "the secret " + name, Dependents: users[name],
		Then: "Whatever needs it fails until it is set again, and its value cannot be shown.",
	}, func() error {
		if err := h.Secrets.Remove(ctx, handlers.Who(c).Actor(), name); err != nil {
			return page.Again(c, err, h.SecretList)
		}
		return h.Done(c, secretsPath, "The secret is removed.")
	})
}
