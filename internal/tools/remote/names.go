package remote

import (
	"crypto/sha256"
	"fmt"
	"regexp"

	"remit/internal/access/catalog"
	"remit/internal/apps"
	"remit/models"
)

// maxName is the longest name that the models' APIs take, and unportable what they refuse in one.
const maxName = 64

var unportable = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// Bound is a server's tool as one app has it.
type Bound struct {
	*catalog.RemoteTool
	Binding *catalog.Binding
	// As is the name that callers know it by. It is the same for all of them, whatever else they hold.
	As string
}

// Action is the grant that gives the tool.
func (b Bound) Action() string { return b.Binding.Action(b.Name) }

// Level is the risk that an admin set. It is empty until the tool is reviewed.
func (b Bound) Level() models.Risk { return b.Binding.Risk[b.Name] }

// Risk is the risk of its calls.
func (b Bound) Risk() models.Risk {
	if level := b.Level(); level != "" {
		return level
	}
	return StartingRisk(b.Name, b.Accepted)
}

// BoundTo lists the tools of an app's servers. Each keeps its own name unless that clashes. Where two servers clash
// both get their prefix, so that neither can take over calls that were meant for the other.
func BoundTo(app *catalog.App) []Bound {
	var tools []Bound
	for _, binding := range app.Bindings {
		if binding.Server == nil {
			continue // a binding that is not saved yet
		}
		for _, tool := range binding.Server.Tools {
			if !tool.Gone {
				tools = append(tools, Bound{tool, binding, portable(tool.Name)})
			}
		}
	}
	if len(tools) > 0 {
		own := ownNames(app)
		renameClashes(app, tools, own, func(b Bound) string { return portable(b.Binding.Name + "_" + b.Name) })
		renameClashes(app, tools, own, func(b Bound) string { return withDigest(b.As, b.Action()) })
	}
	return tools
}

func ownNames(app *catalog.App) map[string]bool {
	own := map[string]bool{}
	for _, table := range app.Tables {
		for _, op := range catalog.Ops() {
			own[table.Tool(op)] = true
		}
	}
	for _, endpoint := range app.Endpoints {
		if endpoint.Expose != nil {
			own[endpoint.Expose.Tool] = true
		}
	}
	return own
}

func renameClashes(app *catalog.App, tools []Bound, own map[string]bool, rename func(Bound) string) {
	uses := map[string]int{}
	for _, tool := range tools {
		uses[tool.As]++
	}
	for i, tool := range tools {
		if uses[tool.As] > 1 || own[tool.As] || apps.OwnTool(app, tool.As) {
			tools[i].As = rename(tool)
		}
	}
}

// portable respells a name that would make a model's API refuse the whole list.
func portable(name string) string {
	spelled := unportable.ReplaceAllString(name, "_")
	if len(spelled) > maxName {
		return withDigest(spelled, name)
	}
	return spelled
}

func withDigest(name, of string) string {
	sum := sha256.Sum256([]byte(of))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), maxName-len(suffix))] + suffix
}
