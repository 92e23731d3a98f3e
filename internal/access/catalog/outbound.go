package catalog

import (
	"slices"
)

// The registry: ten tools that are the same in every app.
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

// OutboundTools lists the tools by which something leaves the building.
func OutboundTools() []string { return []string{SendEmail, SendSlack, SendSMS, CallExternal} }

// IsOutbound reports whether a tool is one of them.
func IsOutbound(tool string) bool { return slices.Contains(OutboundTools(), tool) }

// RegistryTools lists the registry.
func RegistryTools() []string {
	return append([]string{QueryCollection, UpdateRecords, NotifyUser, AskHuman, CreateTask, DraftForApproval}, OutboundTools()...)
}

// Bars say who may not be sent anything. An app has them, and each playbook may add its own.
type Bars struct {
	// AllowedRecipients, if there are any, are patterns of which each recipient must match one.
	AllowedRecipients []string `json:"allowed_recipients,omitempty"`
	// ExcludeRecipientsIn names columns, as table.column, that list those who must not be contacted.
	ExcludeRecipientsIn []string `json:"exclude_recipients_in,omitempty"`
}

// Outbound is an app's rules for what leaves.
type Outbound struct {
	Bars
	// PrivateHosts are the host:port pairs on private networks that call_external may reach.
	PrivateHosts []string `json:"private_hosts,omitempty"`
}
