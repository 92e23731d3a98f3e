package settings

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/page"
	"remit/internal/lib/llm"
	"remit/internal/org/provider"
	"remit/internal/platform/fault"
	views "remit/views/admin"
	"remit/views/ui"
)

const (
	modelPath = "/settings/model"
	// testTime leaves room for a local model to load, and to answer twice.
	testTime = 2 * time.Minute
)

func (h Handler) ModelPage(c echo.Context) error {
	choice, err := h.Models.Choice(c.Request().Context())
	if err != nil {
		return err
	}
	form := ui.Form{Action: modelPath, Values: modelValues(choice)}
	if !choice.Fixed {
		form = page.Editor(c, modelPath, form.Values)
	}
	return h.Show(c, views.Model(form, choice.Fixed, choice.HasKey))
}

func modelValues(choice provider.Choice) url.Values {
	values := url.Values{"provider": {choice.Provider}, "model": {choice.Model}, "url": {choice.URL}, "embedding_model": {choice.EmbeddingModel}, "max_tokens": {""}}
	if choice.MaxTokens != 0 {
		values.Set("max_tokens", strconv.Itoa(choice.MaxTokens))
	}
	return values
}

// SaveModel first says what depends on the model, if the form would leave none.
func (h Handler) SaveModel(c echo.Context) error {
	if !page.Posted(c).Has("provider") || page.Text(c, "provider") != "" || page.WasShown(c).Get("provider") == "" {
		return h.saveModel(c)
	}
	sent := url.Values{"provider": {""}, ui.ShownField: {page.Shown(url.Values{"provider": page.WasShown(c)["provider"]})}}
	return h.Remove(c, ui.Removal{
		Question: ui.Question{Button: "Remove the model", Back: modelPath, Sent: sent}, Thing: "the model", Dependents: modelUsers(c),
		Then: "These stop working until another is set. The stored key cannot be shown or brought back.",
	}, func() error { return h.saveModel(c) })
}

// saveModel saves the form. If it is to be tested, it is saved only once it has passed.
func (h Handler) saveModel(c echo.Context) error {
	ctx, outcome := c.Request().Context(), "Saved."
	config, err := h.postedModel(c)
	if err == nil && page.Ticked(c, "test") {
		testing, cancel := context.WithTimeout(ctx, testTime)
		defer cancel()
		outcome, err = "The model works. It called a tool and read the result.", h.Models.Test(testing, config)
	}
	// The inputs are disabled, and so not sent, where the server's variables set the model.
	if page.Posted(c).Has("provider") {
		if err == nil {
			err = h.Models.Save(ctx, handlers.Who(c).Actor(), config)
		} else if fault.Is(err, fault.Upstream) {
			err = fault.New(fault.Upstream, "%s Nothing was saved, so a new key must be entered again.", fault.From(err).Message)
		}
	}
	if err != nil {
		return page.Again(c, err, h.ModelPage)
	}
	return h.Done(c, modelPath, outcome)
}

func (h Handler) postedModel(c echo.Context) (config llm.Config, err error) {
	if !page.Posted(c).Has("provider") {
		return config, nil
	}
	choice, err := h.Models.Choice(c.Request().Context())
	if err == nil {
		err = page.Merge(c, modelValues(choice))
	}
	if config.Provider = page.Text(c, "provider"); err != nil || config.Provider == "" {
		return config, err
	}
	config.Model, config.URL, config.Key = page.Text(c, "model"), page.Text(c, "url"), page.Text(c, "key")
	config.EmbeddingModel = page.Text(c, "embedding_model")
	if config.MaxTokens, err = strconv.Atoi(cmp.Or(page.Text(c, "max_tokens"), "0")); err != nil {
		return config, fault.Field("max_tokens", "must be a whole number")
	}
	return config, nil
}
