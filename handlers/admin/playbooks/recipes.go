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
)

// recipes are playbooks to start from. The first line of each says what it is.
//
//go:embed recipes/*.yaml
var recipes embed.FS

// recipe returns a recipe's title, and its text filled in for the request's app.
func recipe(c echo.Context, name string) (title, source string) {
	text, _ := recipes.ReadFile("recipes/" + name + ".yaml") // with no such recipe, the editor starts empty
	title, source, _ = strings.Cut(strings.TrimPrefix(string(text), "# "), "\n")
	app, agent, table := appedit.App(c), "my_agent", "my_table"
	for _, candidate := range slices.Backward(app.Agents) {
		access := policy.For(app, policy.Caller{Agent: candidate})
		if listable := access.Tables(catalog.List); len(listable) > 0 && (agent == "my_agent" || access.Allows(policy.UseTool("*"))) {
			agent, table = candidate.Name, listable[0].Table.Name
		}
	}
	return title, strings.NewReplacer("AGENT", agent, "TABLE", table, "EMAIL", handlers.Who(c).Person.Email).Replace(source)
}
