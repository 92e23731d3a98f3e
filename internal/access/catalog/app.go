// Package catalog describes an app: its tables, roles, agents and members. It is plain data, stored as one JSON
// document, so its JSON names are a stored format. A loaded App is shared between goroutines: Clone it to change it.
package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"remit/models"
)

// DefaultApprovalExpiry is how long a held action waits unless its app says otherwise.
const DefaultApprovalExpiry = 7 * day

// App is the whole definition of one app.
type App struct {
	UID     uuid.UUID `json:"-"`
	Version int64     `json:"-"`

	Slug     string `json:"slug"`
	Name     string `json:"name"`
	Timezone string `json:"timezone,omitempty"`
	// ApprovalExpiry is a span such as "48h" or "7d".
	ApprovalExpiry string `json:"approval_expiry,omitempty"`

	Tables    []*Table    `json:"tables,omitempty"`
	Roles     []*Role     `json:"roles,omitempty"`
	Agents    []*Agent    `json:"agents,omitempty"`
	Members   []*Member   `json:"members,omitempty"`
	Endpoints []*Endpoint `json:"endpoints,omitempty"`
	Bindings  []*Binding  `json:"tool_servers,omitempty"`

	Rules []*Rule `json:"rules,omitempty"`
	// StandIns are each person's own to name, and no part of the app file.
	StandIns []*StandIn `json:"stand_ins,omitempty"`

	Outbound    Outbound      `json:"outbound,omitzero"`
	Graduations []*Graduation `json:"graduations,omitempty"`
	Templates   []*Text       `json:"templates,omitempty"`
	Playbooks   []*Playbook   `json:"playbooks,omitempty"`
	Webhooks    []*Hook       `json:"webhooks,omitempty"`

	Pause Pause `json:"pause,omitzero"`

	// LastID is the highest id given to a table or column. An id is never given twice.
	LastID ID `json:"last_id"`
	// Retired remembers dropped tables and dropped or retyped columns, so that old effects can still be read.
	Retired map[ID]Retired `json:"retired,omitempty"`
	// Links has, for each reference that was filled from a column of text, the id of that column.
	Links map[ID]ID `json:"links,omitempty"`

	location *time.Location
}

// Decode reads a stored app.
func Decode(stored models.App) (*App, error) {
	app := &App{UID: stored.UID, Version: stored.Version}
	if err := json.Unmarshal([]byte(stored.Definition), app); err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", stored.Slug, err)
	}
	app.location = app.Location()
	for _, table := range app.Tables {
		table.noun, table.nounOf = table.Noun(), table.Name
	}
	return app, nil
}

// Encode returns the definition as it is stored.
func (a *App) Encode() string {
	document, err := json.Marshal(a)
	if err != nil {
		panic(err) // an App holds nothing that JSON cannot
	}
	return string(document)
}

// Role is a named set of grants. Rows, Redact and Readonly are keyed by table name.
type Role struct {
	Name        string              `json:"name"`
	Description string              `json:"description,omitempty"`
	Grants      []string            `json:"grants,omitempty"`
	Rows        map[string]string   `json:"rows,omitempty"`
	Redact      map[string][]string `json:"redact,omitempty"`
	Readonly    map[string][]string `json:"readonly,omitempty"`
}

// Agent is a caller that holds roles and keys.
type Agent struct {
	UID          uuid.UUID `json:"uid"`
	Name         string    `json:"name"`
	Instructions string    `json:"instructions,omitempty"`
	Roles        []string  `json:"roles,omitempty"`
	AutoApprove  bool      `json:"auto_approve,omitempty"`
	Budgets      []*Budget `json:"budgets,omitempty"`
	// RateLimit is the most calls in a period, such as 600/minute. Empty is no limit.
	RateLimit string `json:"rate_limit,omitempty"`
	// Paused is not part of the app file, so applying one never resumes an agent.
	Paused      bool   `json:"paused,omitempty"`
	RenamedFrom string `json:"-"`
}

// Rate reads a RateLimit that is set.
func (a *Agent) Rate() (Rate, error) { return parseRate(a.RateLimit, "minute") }

// Member gives a person roles in the app.
type Member struct {
	Email string   `json:"email"`
	Roles []string `json:"roles,omitempty"`
}

// Schema is the PostgreSQL schema that holds the app's tables.
func (a *App) Schema() string { return "app_" + a.Slug }

// Location is the zone in which the app's days begin.
func (a *App) Location() *time.Location {
	if a.location != nil {
		return a.location
	}
	location, err := time.LoadLocation(a.Timezone)
	if err != nil {
		return time.UTC // only an app that has not been validated can get here
	}
	return location
}

// HoldFor is how long a held action waits for a person.
func (a *App) HoldFor() time.Duration {
	if span, err := ParseSpan(a.ApprovalExpiry); err == nil {
		return span
	}
	return DefaultApprovalExpiry
}

// Each lookup returns nil if there is no such thing.

func (a *App) Table(name string) *Table {
	return find(a.Tables, func(t *Table) bool { return t.Name == name })
}

func (a *App) TableByID(id ID) *Table {
	return find(a.Tables, func(t *Table) bool { return t.ID == id })
}

func (a *App) Role(name string) *Role {
	return find(a.Roles, func(r *Role) bool { return r.Name == name })
}

func (a *App) Agent(name string) *Agent {
	return find(a.Agents, func(g *Agent) bool { return g.Name == name })
}

func (a *App) AgentByUID(uid uuid.UUID) *Agent {
	return find(a.Agents, func(g *Agent) bool { return g.UID == uid })
}

func (a *App) Member(email string) *Member {
	return find(a.Members, func(m *Member) bool { return m.Email == email })
}

func (a *App) Endpoint(name string) *Endpoint {
	return find(a.Endpoints, func(e *Endpoint) bool { return e.Name == name })
}

func (a *App) EndpointOfTool(tool string) *Endpoint {
	return find(a.Endpoints, func(e *Endpoint) bool { return e.Expose != nil && e.Expose.Tool == tool })
}

// TableNames lists the names of the app's tables.
func (a *App) TableNames() []string {
	names := make([]string, len(a.Tables))
	for i, table := range a.Tables {
		names[i] = table.Name
	}
	return names
}

// Reference is a column that points at rows of another table, or of its own.
type Reference struct {
	Table  *Table
	Column *Column
}

// ReferencesTo lists the columns that point at target.
func (a *App) ReferencesTo(target *Table) []Reference {
	var references []Reference
	for _, table := range a.Tables {
		for _, column := range table.Columns {
			if column.Type == TypeReference && column.Table == target.Name {
				references = append(references, Reference{table, column})
			}
		}
	}
	return references
}

// Clone returns a copy that shares nothing with a but its tool servers. It drops RenamedFrom, as storing does.
func (a *App) Clone() *App {
	clone := &App{UID: a.UID, Version: a.Version}
	if err := json.Unmarshal([]byte(a.Encode()), clone); err != nil {
		panic(err) // it was encoded a moment ago
	}
	for i, binding := range a.Bindings {
		clone.Bindings[i].Server = binding.Server
	}
	return clone
}

func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

// ColumnAt finds a column that is written table.column. Both are nil if there is none.
func (a *App) ColumnAt(path string) (*Table, *Column) {
	name, column, _ := strings.Cut(path, ".")
	if table := a.Table(name); table != nil && table.Column(column) != nil {
		return table, table.Column(column)
	}
	return nil, nil
}
