package catalog

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/jinzhu/inflection"
)

// ID names a table or a column within its app, and survives a rename. A retyped column gets a new one.
type ID int32

// The columns that every table has take the same ids everywhere.
const (
	UIDColumn ID = iota + 1
	CreatedAtColumn
	UpdatedAtColumn
	// These three are no columns, but notes in the image of an attached row: its key or, once deleted, all of it as its table
	// stores it; the ids of the columns that the database set unasked; and the Relation.Shape of its table at the time.
	StoredColumn
	SetByDatabaseColumns
	ShapeColumn
	// FirstID is where the ids of users' tables and columns start.
	FirstID ID = 10
)

// Op is one of the five things that can be done to a table.
type Op string

const (
	List   Op = "list"
	Get    Op = "get"
	Create Op = "create"
	Update Op = "update"
	Delete Op = "delete"
)

// Ops lists the five operations.
func Ops() []Op { return []Op{List, Get, Create, Update, Delete} }

// ReservedTable reports whether a name is the noun of grants that belong to no table.
func ReservedTable(name string) bool {
	return slices.Contains([]string{"agents", "approvals", "charts", "playbooks", "tools"}, name)
}

// ReservedColumn reports whether a name is that of one of Remit's own columns, or PostgreSQL's.
func ReservedColumn(name string) bool {
	return slices.Contains([]string{"uid", "created_at", "updated_at", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}, strings.ToLower(name))
}

// Table is a real PostgreSQL table of the same name or, if it has a Source, one that was there before.
type Table struct {
	ID          ID        `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description,omitempty"`
	Columns     []*Column `json:"columns"`
	Locks       []Op      `json:"locks,omitempty"`
	Source      *Source   `json:"source,omitempty"`
	// Label names the columns by which people know a row.
	Label     []string  `json:"label,omitempty"`
	Sensitive Sensitive `json:"sensitive,omitzero"`
	// ShowKey makes an attached table's serial key a column. A change that leaves it nil says nothing; once stored, nil is no.
	ShowKey *bool `json:"show_key,omitempty"`
	Withdrawal
	// Imported tables stay when an app file leaves them out.
	Imported    bool   `json:"imported,omitempty"`
	RenamedFrom string `json:"-"`

	// noun is the Noun of the name nounOf. Finding one tries a hundred patterns, and every write's summary has one.
	noun, nounOf string
}

// Column is a typed column of a table, or a typed input of an endpoint.
type Column struct {
	ID          ID     `json:"id"`
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	Description string `json:"description,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Unique      bool   `json:"unique,omitempty"`
	Index       bool   `json:"index,omitempty"`
	Default     Cell   `json:"default,omitempty"`
	// Volatile values change too often for an approval to rest on them, unless its call uses them.
	Volatile bool `json:"volatile,omitempty"`
	// LabelPlace is where its table's Label has the column, from 1. It is set when an app is checked.
	LabelPlace int `json:"label_place,omitempty"`
	// Header is what the file that the column was imported from called it.
	Header string `json:"header,omitempty"`
	// Values are those of an enum.
	Values []string `json:"values,omitempty"`
	// Stored is set on the columns of an attached table.
	Stored *Stored `json:"stored,omitempty"`
	// Table is the target of a reference.
	Table string `json:"table,omitempty"`
	// LinkedFrom is set by the change that adds a reference and fills it from that column. See App.Links.
	LinkedFrom  ID     `json:"-"`
	RenamedFrom string `json:"-"`
}

// Builtin reports whether Remit fills the column itself.
func (c *Column) Builtin() bool { return c.ID >= UIDColumn && c.ID <= UpdatedAtColumn }

// Thing is the name by which a reference is followed: "vendor" for vendor_uid.
func (c *Column) Thing() string { return strings.TrimSuffix(c.Name, "_uid") }

// Describe gives the column's type in words, with an enum's values or a reference's target.
func (c *Column) Describe() string {
	switch c.Type {
	case TypeEnum:
		return "enum (" + strings.Join(c.Values, ", ") + ")"
	case TypeReference:
		return "reference to " + c.Table
	default:
		return string(c.Type)
	}
}

// UID describes the column by which every row is addressed.
func UID() *Column { return &Column{ID: UIDColumn, Name: "uid", Type: TypeUID, Required: true} }

// AllColumns lists uid, the table's own columns and, unless it is attached, created_at and updated_at.
func (t *Table) AllColumns() []*Column {
	if t.Attached() {
		return append([]*Column{UID()}, t.Columns...)
	}
	return slices.Concat([]*Column{UID()}, t.Columns, []*Column{
		{ID: CreatedAtColumn, Name: "created_at", Type: TypeTimestamp, Required: true},
		{ID: UpdatedAtColumn, Name: "updated_at", Type: TypeTimestamp, Required: true},
	})
}

// Column returns one of the table's own columns, or nil.
func (t *Table) Column(name string) *Column { return Named(t.Columns, name) }

// ColumnByID returns one of the table's own columns, or nil.
func (t *Table) ColumnByID(id ID) *Column {
	return find(t.Columns, func(c *Column) bool { return c.ID == id })
}

// Locked reports whether op is barred for everyone: by an admin, or by how the table is attached.
func (t *Table) Locked(op Op) bool { return slices.Contains(t.Locks, op) || t.Bars(op) != "" }

// maxTableInTool leaves room for "_update" within the 50 characters that every client accepts.
const maxTableInTool = 43

// Tool is the name of the table's tool for op. A long table name is cut, and told from others by a checksum of all of it.
func (t *Table) Tool(op Op) string {
	name := t.Name
	if len(name) > maxTableInTool {
		name = fmt.Sprintf("%s-%08x", name[:maxTableInTool-9], crc32.ChecksumIEEE([]byte(name)))
	}
	return name + "_" + string(op)
}

// TableOfTool returns the table and the operation whose tool has a name. The table is nil if there is none.
func (a *App) TableOfTool(name string) (*Table, Op) {
	op := Op(name[strings.LastIndex(name, "_")+1:])
	if !slices.Contains(Ops(), op) {
		return nil, ""
	}
	return find(a.Tables, func(t *Table) bool { return t.Tool(op) == name }), op
}

// Noun is what one row is called: "order detail" for order_details.
func (t *Table) Noun() string {
	if t.nounOf == t.Name {
		return t.noun
	}
	return inflection.Singular(t.Plural())
}

// Plural is what several rows are called.
func (t *Table) Plural() string { return strings.ReplaceAll(t.Name, "_", " ") }

// Named returns the column of that name, or nil.
func Named(columns []*Column, name string) *Column {
	return find(columns, func(c *Column) bool { return c.Name == name })
}

// Names lists the names of columns.
func Names(columns []*Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
