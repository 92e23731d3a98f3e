package settings

import (
	"context"
	"net/url"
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
	// testTime leaves room for a local model to load.
	testTime = time.Minute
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
	return url.Values{"provider": {choice.Provider}, "model": {choice.Model}, "url": {choice.URL}, "embedding_model": {choice.EmbeddingModel}}
}

func (h Handler) SaveModel(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), testTime)
	defer cancel()
	// The inputs are disabled, and so not sent, where the server's variables set the model.
	if page.Posted(c).Has("provider") {
		choice, err := h.Models.Choice(ctx)
		if err == nil {
			err = page.Merge(c, modelValues(choice))
		}
		if err != nil {
			return page.Again(c, err, h.ModelPage)
		}
		config := llm.Config{Provider: page.Text(c, "provider")}
		if config.Provider != "" {
			config.Model = page.Text(c, "model")
			config.URL = page.Text(c, "url")
			config.Key = page.Text(c, "key")
			config.EmbeddingModel = page.Text(c, "embedding_model")
		}
		if err := h.Models.Save(ctx, handlers.Who(c).Actor(), config); err != nil {
			return page.Again(c, err, h.ModelPage)
		}
	}
	if !page.Ticked(c, "test") {
		return h.Done(c, modelPath, "Saved.")
	}
	word, err := h.Models.Test(ctx)
	if ctx.Err() != nil {
		err = fault.New(fault.Upstream, "The model did not answer within a minute.")
	}
	if err != nil {
		return page.Again(c, err, h.ModelPage)
	}
	return h.Done(c, modelPath, "The model works. It answered "+fault.Quote(word)+".")
}
