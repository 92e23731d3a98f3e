package catalog

import "slices"

// The registry: the tools that are the same in every app.
const (
	QueryCollection  = "query_collection"
	UpdateRecords    = "update_records"
	NotifyUser       = "notify_user"
	AskHuman         = "ask_human"
	CreateTask       = "create_task"
	DraftForApproval = "draft_for_approval"
	SendEmail        = "send_email"
	SendSlack        = "send_slack"
	SendSMS          = "send_sms"
	CallExternal     = "call_external"
)

// RegistryTool is what must be known of a tool to check an app that names it: its grants, graduations and playbooks.
// The tool itself is in the package registry.
type RegistryTool struct {
	Name string
	// Outbound means that something leaves the building by it.
	Outbound bool
	// Gives lists the members of its result, for a playbook's later steps. One with no type may be anything. It is empty
	// for a tool that gives rows.
	Gives []Column
}

var delivery = []Column{{Name: "delivered"}, {Name: "message_id"}}

var registry = []RegistryTool{
	{Name: QueryCollection},
	{Name: UpdateRecords},
	{Name: NotifyUser, Gives: []Column{{Name: "notification_uid"}}},
	{Name: AskHuman, Gives: []Column{{Name: "answer", Type: TypeText}}},
	{Name: CreateTask, Gives: []Column{{Name: "task_uid"}}},
	{Name: DraftForApproval, Gives: []Column{{Name: "draft_uid"}}},
	{Name: SendEmail, Outbound: true, Gives: delivery},
	{Name: SendSlack, Outbound: true, Gives: delivery},
	{Name: SendSMS, Outbound: true, Gives: delivery},
	{Name: CallExternal, Outbound: true, Gives: []Column{{Name: "status"}, {Name: "body"}}},
}

// InRegistry returns the registry's tool of that name, or the zero value.
func InRegistry(name string) RegistryTool {
	if i := slices.IndexFunc(registry, func(tool RegistryTool) bool { return tool.Name == name }); i >= 0 {
		return registry[i]
	}
	return RegistryTool{}
}

// RegistryTools lists the names of the registry's tools.
func RegistryTools() (names []string) {
	for _, tool := range registry {
		names = append(names, tool.Name)
	}
	return names
}

// IsOutbound reports whether something leaves the building by a tool of the registry.
func IsOutbound(tool string) bool { return InRegistry(tool).Outbound }

// OutboundTools lists those by which it does.
func OutboundTools() []string {
	return slices.DeleteFunc(RegistryTools(), func(name string) bool { return !IsOutbound(name) })
}
