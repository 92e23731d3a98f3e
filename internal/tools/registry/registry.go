// Package registry is the tools that are the same in every app, for playbooks and agents alike. Each is named in
// catalog/registry.go, and registers itself from its own file here.
package registry

import (
	"context"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/access/policy"
	"remit/internal/apps"
	"remit/internal/gate/toolbox"
	"remit/internal/platform/fault"
	"remit/internal/tools/outbound"
	"remit/models"
)

// kit is what a tool may be built from.
type kit struct {
	access *policy.Access
	store  *apps.Store
	sender *outbound.Service
}

var builders = map[string]func(kit) *toolbox.Tool{}

// register says how to build the tool of a name, which the builder need not set.
func register(name string, build func(kit) *toolbox.Tool) { builders[name] = build }

// Tools offers an agent those that it is granted. It must follow the family of table tools.
func Tools(store *apps.Store, sender *outbound.Service) toolbox.Family {
	return func(access *policy.Access, _ []*toolbox.Tool) (tools []*toolbox.Tool) {
		if access.Agent == nil {
			return nil
		}
		for _, name := range catalog.RegistryTools() {
			if decision := access.Decide(policy.UseTool(name)); decision.Allowed {
				tool := builders[name](kit{access, store, sender})
				tool.Name, tool.Roles = name, decision.Roles
				tools = append(tools, tool)
			}
		}
		return tools
	}
}

func long(schema *toolbox.Schema) *toolbox.Schema {
	schema.Long = true
	return schema
}

// member finds the person whom an argument names, by email or uid. Someone who is not in the app does not exist for it.
func member(ctx context.Context, call *toolbox.Call, argument string) (*policy.Access, error) {
	named := strings.ToLower(strings.TrimSpace(call.Arguments.Get(argument).Text))
	person := call.Access.Person
	if named != "" {
		person = &models.Person{}
		if err := call.State.Gorm(ctx).Limit(1).Find(person, "? IN (email, uid::text)", named).Error; err != nil {
			return nil, err
		}
	} else if person == nil {
		return nil, fault.Field(argument, "is required")
	}
	if viewer := policy.For(call.Access.App, policy.Caller{Person: person}); viewer.Member() {
		return viewer, nil
	}
	return nil, fault.Field(argument, "%s is not a member of this app", fault.Quote(named))
}

// limited refuses text that is blank, or longer than a card can show.
func limited(call *toolbox.Call, argument string, most int) (string, error) {
	text := call.Arguments.Get(argument).Text
	return text, fault.CheckText(argument, text, most)
}
