package toolbox

import (
	"context"
	"encoding/json"
	"slices"

	"remit/internal/access/policy"
	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
	"remit/models"
)

// MaxListedRemote is the most tools of tool servers that a caller's list shows. With more, it shows none of them.
const MaxListedRemote = 25

const callCapability = "callCapability"

// Remote is what only a tool server's tool has. Its result is MCP's, and passes through as it came.
type Remote struct {
	// OutputSchema is nil if the server gave none.
	OutputSchema json.RawMessage
	// ReadsOnly is a hint for clients. To Remit the call is work outside the database like any other.
	ReadsOnly bool
	// Withheld tools cannot be seen or called. They are known only so that their held calls can wait on.
	Withheld bool
	// Aliases are its own name and the one with its server's prefix, between which a clash moves it.
	Aliases []string
}

// Structured names the member of such a result that its OutputSchema describes.
const Structured = "structuredContent"

// RemoteResult describes the result of a tool server's tool.
func RemoteResult() *Schema {
	block := Object(String("type", "").Needed(), String("text", "If type is text.")).AndMore()
	return Object(Many("content", "", block), Any(Structured, ""), Flag("isError", "")).AndMore()
}

// Foreign is a schema that a tool server wrote. It is published and enforced as it is; the Schema that holds it only
// outlines it, for forms and for search.
type Foreign struct {
	JSON json.RawMessage
	// Check is nil for an argument that may be any object.
	Check func(arguments exactjson.Value) (exactjson.Value, error)
}

// Withheld reports whether the tool's server has changed it, and no admin has accepted that yet.
func (t *Tool) Withheld() bool { return t.Remote != nil && t.Remote.Withheld }

// Withheld returns a tool that the caller would hold if it were not withheld, or nil.
func (s *Set) Withheld(name string) *Tool {
	return first(s.withheld, func(t *Tool) bool { return t.Name == name })
}

// Lists reports whether one of the set's tools is on its list.
func (s *Set) Lists(tool *Tool) bool { return tool.Remote == nil || len(s.Listed) == len(s.All) }

func remoteOf(tools []*Tool) []*Tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t *Tool) bool { return t.Remote == nil })
}

// listed is the more-than-25 rule.
func listed(tools []*Tool) []*Tool {
	if len(remoteOf(tools)) <= MaxListedRemote {
		return tools
	}
	return slices.DeleteFunc(slices.Clone(tools), func(t *Tool) bool { return t.Remote != nil })
}

// CallCapability is the family of the one tool that reaches those left off the list. It follows the tool servers'.
func CallCapability(_ *policy.Access, held []*Tool) []*Tool {
	if len(listed(held)) == len(held) {
		return nil
	}
	var worst models.Risk
	for _, tool := range remoteOf(held) {
		worst = worst.AtLeast(tool.Risk)
	}
	return []*Tool{{
		Name: callCapability, Title: "Call a tool that is not listed",
		Description: "You hold more tools than are listed. Find one with findCapability, then call it here by its name. " +
			"The call has that tool's risk, and its answer.",
		Risk: worst, Destructive: worst == models.High, Kind: models.KindRemote, Result: RemoteResult,
		Input: Object(
			String("name", "The tool's name, as findCapability gave it.").Needed(),
			&Schema{Name: "arguments", Description: "As the tool's inputSchema asks.", Foreign: &Foreign{
				JSON: json.RawMessage(`{"type":"object","description":"As the tool's inputSchema asks.","additionalProperties":true}`),
			}},
		),
		// Unwrap takes off one layer, so this runs only for a second.
		Run: func(context.Context, *Call) (Outcome, error) {
			return Outcome{}, fault.Field("name", "must be the tool that does the work, not %s", callCapability)
		},
	}}
}

// Unwrap turns a call of callCapability into the call inside it. Any other call stays as it is.
func (s *Set) Unwrap(name string, raw []byte) (string, []byte, error) {
	if name != callCapability || s.Get(name) == nil {
		return name, raw, nil
	}
	outer, err := exactjson.ParseObject(raw)
	if err == nil {
		outer, err = s.Get(name).Input.Check(outer)
	}
	inner := outer.Get("arguments")
	inner.Kind = exactjson.Object
	return outer.Get("name").Text, inner.Append(nil), err
}
