package catalog

import (
	"cmp"
	"slices"

	"remit/internal/platform/exactjson"
)

// Playbook is a trigger, steps and guardrails, run as one agent.
type Playbook struct {
	Name        string  `json:"name"`
	Description string  `json:"description,omitempty"`
	Agent       string  `json:"agent"`
	Trigger     Trigger `json:"trigger"`
	// Let names values, each by an expression that may use those before it.
	Let        []*Text    `json:"let,omitempty"`
	TemplateID string     `json:"template_id,omitempty"`
	Steps      []*Step    `json:"steps"`
	Guardrails Guardrails `json:"guardrails"`
	// Source is its YAML as an admin last typed it on its page, kept for the comments. Nothing is run by it, and it may
	// be out of date. It is no part of the app file.
	Source string `json:"source,omitempty"`
	// Paused is not part of the app file, so applying one never resumes a playbook.
	Paused bool `json:"paused,omitempty"`
}

// Text is a named piece of text: a template, or an expression of a playbook's let.
type Text struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// TriggerType is one of the four ways in which a playbook fires.
type TriggerType string

const (
	Schedule      TriggerType = "schedule"
	DataChange    TriggerType = "data_change"
	Webhook       TriggerType = "webhook"
	UserTriggered TriggerType = "user_triggered"
)

// Trigger says when a playbook fires. Each type has only some of the fields.
type Trigger struct {
	Type       TriggerType `json:"type"`
	Cron       string      `json:"cron,omitempty"`
	Timezone   string      `json:"timezone,omitempty"`
	Collection string      `json:"collection,omitempty"`
	// On is empty for every kind of write.
	On    []Op   `json:"on,omitempty"`
	Where string `json:"where,omitempty"`
	// Secret names the secret that signs a webhook, and Signature the only scheme to accept, if just one.
	Secret      string `json:"secret,omitempty"`
	Signature   string `json:"signature,omitempty"`
	ButtonLabel string `json:"button_label,omitempty"`
}

// Step is one call of a tool or, with ForEach, a loop over other steps.
type Step struct {
	Tool string `json:"tool,omitempty"`
	// Arguments is a JSON object whose strings are templates. It is text, since jsonb would reorder it.
	Arguments string  `json:"arguments,omitempty"`
	As        string  `json:"as,omitempty"`
	If        string  `json:"if,omitempty"`
	ForEach   string  `json:"for_each,omitempty"`
	Steps     []*Step `json:"steps,omitempty"`
}

// ParsedArguments returns the arguments as they were written. A loop has none.
func (s *Step) ParsedArguments() exactjson.Value {
	arguments, _ := exactjson.ParseObject([]byte(s.Arguments)) // the app file's reader wrote them
	return arguments
}

// Guardrails bound a playbook. What is zero has its default, which the methods give.
type Guardrails struct {
	RiskTier              Tier     `json:"risk_tier,omitempty"`
	MaxRecordsPerCall     int      `json:"max_records_per_call,omitempty"`
	Scope                 []string `json:"scope,omitempty"`
	MaxSteps              int      `json:"max_steps,omitempty"`
	MaxRecursion          int      `json:"max_recursion,omitempty"`
	RateLimitPerUser      string   `json:"rate_limit_per_user,omitempty"`
	RateLimitPerRecipient string   `json:"rate_limit_per_recipient,omitempty"`
	Bars
	UndoWindow string `json:"undo_window,omitempty"`
}

func (g Guardrails) Records() int   { return cmp.Or(g.MaxRecordsPerCall, 100) }
func (g Guardrails) Steps() int     { return cmp.Or(g.MaxSteps, 500) }
func (g Guardrails) Recursion() int { return cmp.Or(g.MaxRecursion, 3) }

func (g Guardrails) PerUser() (Rate, error) {
	return parseRate(cmp.Or(g.RateLimitPerUser, "25"), "day")
}

func (g Guardrails) PerRecipient() (Rate, error) {
	return parseRate(cmp.Or(g.RateLimitPerRecipient, "3"), "week")
}

// Covers reports whether a table is within the scope.
func (g Guardrails) Covers(table string) bool {
	return len(g.Scope) == 0 || slices.Contains(g.Scope, table)
}

// Playbook returns a playbook, or nil.
func (a *App) Playbook(name string) *Playbook {
	return find(a.Playbooks, func(p *Playbook) bool { return p.Name == name })
}

// Template returns a template, or nil.
func (a *App) Template(name string) *Text {
	return find(a.Templates, func(t *Text) bool { return t.Name == name })
}

// Watches reports whether a playbook that is not paused fires on changes to a table.
func (a *App) Watches(table *Table) bool {
	return slices.ContainsFunc(a.Playbooks, func(p *Playbook) bool { return p.Watches(table) })
}

// Watches reports whether changes to a table can fire the playbook.
func (p *Playbook) Watches(table *Table) bool {
	return !p.Paused && p.Trigger.Type == DataChange && p.Trigger.Collection == table.Name
}

// AllSteps lists the playbook's steps, those inside its loops among them.
func (p *Playbook) AllSteps() []*Step { return flatten(p.Steps) }

func flatten(steps []*Step) (all []*Step) {
	for _, step := range steps {
		all = append(append(all, step), flatten(step.Steps)...)
	}
	return all
}
