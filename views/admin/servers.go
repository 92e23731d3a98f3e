package admin

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"remit/internal/access/catalog"
	"remit/internal/tools/remote"
	"remit/views/ui"
)

// ToolServerPath is the page of one of them.
func ToolServerPath(name string) string { return ui.ToolServersPath + "/" + url.PathEscape(name) }

// ToolServer is a tool server, with how it last answered.
type ToolServer struct {
	*catalog.ToolServer
	remote.Health
}

func (s ToolServer) where() string { return s.URL + strings.Join(s.Command, " ") }

// present lists the tools that the server still has.
func present(server *catalog.ToolServer) []*catalog.RemoteTool {
	return slices.DeleteFunc(slices.Clone(server.Tools), func(t *catalog.RemoteTool) bool { return t.Gone })
}

func withheld(server *catalog.ToolServer) []*catalog.RemoteTool {
	return slices.DeleteFunc(present(server), (*catalog.RemoteTool).Offered)
}

func boundApps(ctx context.Context, server string) (bound []*catalog.App) {
	for _, v := range ui.FrameOf(ctx).Viewers {
		if v.App.Binding(server) != nil {
			bound = append(bound, v.App)
		}
	}
	return bound
}

// reviewable lists the tools of a binding that can have a level.
func reviewable(app *catalog.App, binding *catalog.Binding) []remote.Bound {
	return slices.DeleteFunc(remote.BoundTo(app), func(b remote.Bound) bool { return b.Binding != binding || b.Accepted.Flaw != "" })
}

func unreviewed(app *catalog.App, binding *catalog.Binding) int {
	return len(slices.DeleteFunc(reviewable(app, binding), func(b remote.Bound) bool { return b.Level() != "" }))
}

// grantsOf offers a server's tools to a role. It keeps a box for each grant of a tool that the server lacks just now,
// so that saving the role does not revoke it.
func grantsOf(app *catalog.App, binding *catalog.Binding, held []string) []ui.Option {
	options := []ui.Option{ui.Opt(binding.Action("*"), "every tool, also those that it adds later")}
	for _, tool := range reviewable(app, binding) {
		options = append(options, ui.Opt(tool.Action(), tool.Name+" ("+string(tool.Risk())+")"))
	}
	for _, grant := range held {
		if tool, ok := strings.CutPrefix(grant, binding.Action("")); ok && !slices.ContainsFunc(options, func(o ui.Option) bool { return o.Value == grant }) {
			options = append(options, ui.Opt(grant, tool+" (not offered now)"))
		}
	}
	return options
}

// stretch is a text as the part that it shares with another at either end, and the part between.
type stretch struct{ head, differs, tail string }

// against cuts at spaces, so that whole words are marked.
func against(text, other string) stretch {
	words, others := strings.SplitAfter(ui.Indented(text), " "), strings.SplitAfter(ui.Indented(other), " ")
	head, tail, shared := 0, 0, min(len(words), len(others))
	for head < shared && words[head] == others[head] {
		head++
	}
	for head+tail < shared && words[len(words)-1-tail] == others[len(others)-1-tail] {
		tail++
	}
	end := len(words) - tail
	return stretch{strings.Join(words[:head], ""), strings.Join(words[head:end], ""), strings.Join(words[end:], "")}
}

// unhidden spells out the characters that a model reads and a person does not see.
func unhidden(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) || unicode.IsSpace(r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "‹%U›", r)
		}
	}
	return b.String()
}
