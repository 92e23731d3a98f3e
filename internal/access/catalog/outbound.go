package catalog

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
	// TrustedHosts are those whose answers to call_external hold no outsider's text.
	TrustedHosts []string `json:"trusted_hosts,omitempty"`
}
