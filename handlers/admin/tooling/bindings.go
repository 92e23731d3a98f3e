package tooling

import (
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers/admin/appedit"
	"remit/handlers/page"
	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/internal/tools/remote"
	"remit/models"
	views "remit/views/admin"
)

const bindingsPage = "tool-servers"

func (h Handler) Bindings(c echo.Context) error {
	servers, err := h.servers(c)
	if err != nil {
		return err
	}
	app, bound := appedit.App(c), map[string][]views.BoundTool{}
	for _, binding := range app.Bindings {
		bound[binding.Name] = boundTools(app, binding)
	}
	return h.Show(c, views.Bindings(servers, bound))
}

func boundTools(app *catalog.App, binding *catalog.Binding) (tools []views.BoundTool) {
	for _, tool := range remote.Reviewable(app, binding) {
		tools = append(tools, views.BoundTool{
			RemoteTool: tool.RemoteTool, As: tool.As, Hints: remote.Hints(tool.Accepted),
			Level: tool.Level(), Starting: remote.StartingRisk(tool.Name, tool.Accepted),
		})
	}
	return tools
}

func (h Handler) Bind(c echo.Context) error {
	name := page.Text(c, "server")
	return h.Apply(c, appedit.Change{Form: h.Bindings, Next: page.Here(c, bindingsPage, name), Edit: func(app *catalog.App) error {
		if app.Binding(name) == nil {
			app.Bindings = append(app.Bindings, &catalog.Binding{Name: name})
		}
		return nil
	}})
}

func (h Handler) Review(c echo.Context) error {
	binding, err := appedit.Named(c, "server", appedit.App(c).Binding)
	if err != nil {
		return err
	}
	server, err := h.routeServer(c)
	if err != nil {
		return err
	}
	return h.Show(c, views.Review(*server, boundTools(appedit.App(c), binding), page.Editor(c, page.Here(c, bindingsPage, binding.Name), levelValues(binding))))
}

func levelValues(binding *catalog.Binding) url.Values {
	levels := answerValues("", binding.Answers)
	for tool, risk := range binding.Risk {
		levels.Set("risk."+tool, string(risk))
	}
	return levels
}

func answerValues(prefix string, answers catalog.Answers) url.Values {
	return url.Values{prefix + "trusted": page.Flag(answers.Trusted), prefix + "confidential": page.Flag(answers.Confidential)}
}

func readAnswers(c echo.Context, prefix string) catalog.Answers {
	return catalog.Answers{Trusted: page.Ticked(c, prefix+"trusted"), Confidential: page.Ticked(c, prefix+"confidential")}
}

// SaveLevels leaves alone the level of a tool that the form did not show.
func (h Handler) SaveLevels(c echo.Context) error {
	return h.Merged(c, appedit.StoredIn(c, "server", (*catalog.App).Binding, levelValues), h.Review, h.saveLevels)
}

func (h Handler) saveLevels(c echo.Context) error {
	name := c.Param("server")
	return h.Apply(c, appedit.Change{Path: "tool_servers." + name, Form: h.Review, Next: page.Here(c, bindingsPage, name), Edit: func(app *catalog.App) error {
		binding, err := appedit.Named(c, "server", app.Binding)
		if err != nil {
			return err
		}
		if binding.Answers = readAnswers(c, ""); binding.Risk == nil {
			binding.Risk = map[string]models.Risk{}
		}
		for field := range page.Posted(c) {
			tool, isLevel := strings.CutPrefix(field, "risk.")
			if !isLevel {
				continue
			}
			level := page.Text(c, field)
			if level == "" && page.Ticked(c, "confirm") {
				level = page.Text(c, "starting."+tool)
			}
			binding.Risk[tool] = models.Risk(level)
			if level == "" {
				delete(binding.Risk, tool)
			}
		}
		return nil
	}})
}

func (h Handler) Unbind(c echo.Context) error {
	back := page.Here(c, bindingsPage, c.Param("server"))
	return h.Apply(c, appedit.Change{Confirm: true, Form: h.Review, Next: page.Here(c, bindingsPage), Back: back,
		Edit: appedit.On(c, "server", (*catalog.App).Binding, apps.Unbind)})
}
