package admin

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"remit/internal/access/catalog"
	"remit/models"
	"remit/views/ui"
)

// ToolServerPath is the page of one of them.
func ToolServerPath(name string) string { return ui.ToolServersPath + "/" + url.PathEscape(name) }

// ToolServer is a tool server, with how it last answered.
type ToolServer struct {
	*catalog.ToolServer
	// CheckedAt is nil before it was first asked for its tools.
	CheckedAt *time.Time
	Failure   string
	// Lapsed means that an admin must sign in to it again.
	Lapsed bool
	// Changes lists, by tool, the parts that differ from what an admin accepted.
	Changes map[string][]Difference
}

// Difference is a part of a tool's definition, as it was accepted and as it is now.
type Difference struct{ Name, Before, After string }

// BoundTool is a server's tool as one app has it.
type BoundTool struct {
	*catalog.RemoteTool
	// As is the name that agents know it by, and Hints what its server says of its effects.
	As, Hints string
	// Level is the risk that an admin has set, if any, and Starting the one that it has until then.
	Level, Starting models.Risk
}

// unreviewed counts the tools whose level no admin has set.
func unreviewed(tools []BoundTool) (n int) {
	for _, tool := range tools {
		if tool.Level == "" {
			n++
		}
	}
	return n
}

// ServerGrants are the grants of one bound server that a role can have.
type ServerGrants struct {
	Server  string
	Options []ui.Option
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

// wordDiff is a text as the part that it shares with another at either end, and the part between.
type wordDiff struct{ head, differs, tail string }

// diffWords cuts at spaces, so that whole words are marked.
func diffWords(text, other string) wordDiff {
	words, others := strings.SplitAfter(ui.Indented(text), " "), strings.SplitAfter(ui.Indented(other), " ")
	head, tail, shared := 0, 0, min(len(words), len(others))
	for head < shared && words[head] == others[head] {
		head++
	}
	for head+tail < shared && words[len(words)-1-tail] == others[len(others)-1-tail] {
		tail++
	}
	end := len(words) - tail
	return wordDiff{strings.Join(words[:head], ""), strings.Join(words[head:end], ""), strings.Join(words[end:], "")}
}

// showInvisible spells out the characters that a model reads and a person does not see.
func showInvisible(text string) string {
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
