package toolbox

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/models"
)

// Family returns the tools of one kind that a caller holds. held are those of the families before it.
type Family func(access *policy.Access, held []*Tool) []*Tool

// Toolbox is every family of tools, in order.
type Toolbox []Family

// For is the one function that derives a caller's tools.
func (t Toolbox) For(access *policy.Access) *Set {
	var held, withheld, acts []*Tool
	for _, family := range t {
		for _, tool := range family(access, held) {
			switch {
			case tool.Endpoint == "" && tool.Remote == nil && access.App.Displaces(tool.Name):
			case tool.Withheld():
				withheld = append(withheld, tool)
			case !tool.PeopleOnly:
				held = append(held, tool)
			case access.Agent == nil:
				acts = append(acts, tool)
			}
		}
	}
	set := NewSet(held)
	set.withheld, set.acts = withheld, acts
	return set
}

// Everything returns every tool that any caller of an app could hold, with the access of an agent that holds all it can.
func (t Toolbox) Everything(app *catalog.App) (*Set, *policy.Access) {
	granting := app.Clone()
	granting.Roles = []*catalog.Role{{Name: "all", Grants: policy.Authority(app).Actions()}}
	agent := policy.For(granting, policy.Caller{Agent: &catalog.Agent{Roles: []string{"all"}}})
	set := t.For(agent)
	set.acts = t.For(policy.For(granting, policy.Caller{Person: &models.Person{Admin: true}})).acts
	return set, agent
}

// Set is the tools that one caller holds. It is immutable.
type Set struct {
	// All is sorted by name.
	All []*Tool
	// Listed is those of All that every surface lists. The rest are found by findCapability, and called like any other.
	Listed []*Tool
	// JSON is Listed as a list of Definitions, rendered once.
	JSON func() (json.RawMessage, error)
	// Compact is the set with its table tools folded. It is for listing: to call one of those, Unfold it.
	Compact func() *Set

	withheld, acts []*Tool
}

// NewSet returns a set of the given tools, whose names must differ.
func NewSet(tools []*Tool) *Set {
	tools = slices.SortedFunc(slices.Values(tools), func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
	return &Set{
		All:     tools,
		Listed:  listed(tools),
		JSON:    sync.OnceValues(func() (json.RawMessage, error) { return json.Marshal(Definitions(listed(tools))) }),
		Compact: sync.OnceValue(func() *Set { return NewSet(fold(tools)) }),
	}
}

// Get returns a tool, or nil if the caller does not hold it.
func (s *Set) Get(name string) *Tool {
	if i, found := slices.BinarySearchFunc(s.All, name, func(t *Tool, name string) int { return strings.Compare(t.Name, name) }); found {
		return s.All[i]
	}
	return nil
}

// Find returns the tool of a person's logged call, which may be one that only people hold, or nil.
func (s *Set) Find(name string, kind models.Kind) *Tool {
	return cmp.Or(first(s.acts, func(t *Tool) bool { return t.Name == name && t.Kind == kind }), s.Get(name))
}

// Act returns a tool that only people hold, or nil.
func (s *Set) Act(name string) *Tool {
	return first(s.acts, func(t *Tool) bool { return t.Name == name && t.Endpoint == "" })
}

// Endpoint returns the tool behind an endpoint, or nil. An agent holds only those that are exposed.
func (s *Set) Endpoint(name string) *Tool {
	behind := func(t *Tool) bool { return t.Endpoint == name && name != "" }
	return cmp.Or(first(s.All, behind), first(s.acts, behind))
}

func first(tools []*Tool, match func(*Tool) bool) *Tool {
	if i := slices.IndexFunc(tools, match); i >= 0 {
		return tools[i]
	}
	return nil
}

// Definition is a tool as REST and MCP both present it.
type Definition struct {
	Name         string          `json:"name"`
	Title        string          `json:"title"`
	Description  string          `json:"description"`
	InputSchema  *Schema         `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema,omitempty"`
	Annotations  Annotations     `json:"annotations"`
	Meta         Meta            `json:"_meta"`
}

// Annotations are MCP's hints about a tool.
type Annotations struct {
	Title       string `json:"title"`
	ReadOnly    bool   `json:"readOnlyHint"`
	Destructive bool   `json:"destructiveHint"`
	Idempotent  bool   `json:"idempotentHint"`
	OpenWorld   bool   `json:"openWorldHint"`
}

// Meta gives the risk twice, since existing clients read the second key.
type Meta struct {
	Risk       models.Risk `json:"remit/riskLevel"`
	LegacyRisk models.Risk `json:"authoric.ai/riskLevel"`
}

// Definition describes the tool to a client.
func (t *Tool) Definition() Definition {
	is := t.Kind.Is()
	d := Definition{
		Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.Input,
		Annotations: Annotations{t.Title, is.ReadOnly, t.Destructive, t.Idempotent || is.ReadOnly, is.Outside},
		Meta:        Meta{t.Risk, t.Risk},
	}
	if t.Remote != nil {
		d.OutputSchema, d.Annotations.ReadOnly = t.Remote.OutputSchema, t.Remote.ReadsOnly
	}
	return d
}

// Definitions describes each of the tools.
func Definitions(tools []*Tool) []Definition {
	definitions := make([]Definition, len(tools))
	for i, tool := range tools {
		definitions[i] = tool.Definition()
	}
	return definitions
}
