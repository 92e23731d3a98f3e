package playbooks

import (
	"embed"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/handlers"
	"remit/handlers/admin/appedit"
	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/views/ui"
)

// recipes are playbooks to start from. The first line of each says what it is.
//
//go:embed recipes/*.yaml
var recipes embed.FS

const blank = "agent: AGENT\ntrigger:\n  type: user_triggered\nsteps:\n  - {}\n"

func readRecipe(name string) (title, source string) {
	text, err := recipes.ReadFile("recipes/" + name + ".yaml")
	if err != nil {
		return "", blank
	}
	title, source, _ = strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
	return title, source
}

func recipeOptions() (options []ui.Option) {
	files, _ := recipes.ReadDir("recipes") // embedded files cannot fail
	for _, file := range files {
		name := strings.TrimSuffix(file.Name(), ".yaml")
		title, _ := readRecipe(name)
		options = append(options, ui.Opt(name, title))
	}
	return options
}

// recipe returns a recipe's text, filled in for the request's app.
func (h Handler) recipe(c echo.Context, name string) (string, error) {
	app, agent, table := appedit.App(c), "my_agent", "my_table"
	for _, candidate := range slices.Backward(app.Agents) {
		rights, err := h.RightsOf(c, candidate)
		if err != nil {
			return "", err
		}
		if listable := rights.Tables(catalog.List); len(listable) > 0 && (agent == "my_agent" || rights.Allows(policy.UseTool("*"))) {
			agent, table = candidate.Name, listable[0].Table.Name
		}
	}
	_, source := readRecipe(name)
	return strings.NewReplacer("AGENT", agent, "TABLE", table, "EMAIL", handlers.Who(c).Person.Email).Replace(source), nil
}
