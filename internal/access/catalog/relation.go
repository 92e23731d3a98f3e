package catalog

import (
	"errors"
	"regexp"
	"strings"
)

// RelationName names a table or a view.
type RelationName struct {
	// Database is the source that it is in, or empty for Remit's own database.
	Database string `json:"database,omitempty" db:"-"`
	Schema   string `json:"schema"`
	Table    string `json:"table"`
}

var (
	relationName = regexp.MustCompile(`^(?:("(?:[^"\x00]|"")+"|[^".\x00]+)\.)?("(?:[^"\x00]|"")+"|[^".\x00]+)$`)
	plainName    = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// ParseRelationName reads schema.table. Either part may be in double quotes, and the schema is public if left out.
func ParseRelationName(text string) (RelationName, error) {
	parts := relationName.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return RelationName{}, errors.New(`must be written schema.table, as public.orders or sales."Order Details" are`)
	}
	unquote := func(part string) string {
		if strings.HasPrefix(part, `"`) {
			return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
		}
		return part
	}
	if parts[1] == "" {
		parts[1] = "public"
	}
	return RelationName{Schema: unquote(parts[1]), Table: unquote(parts[2])}, nil
}

// String is the name within its database, as ParseRelationName reads it.
func (n RelationName) String() string {
	quote := func(part string) string {
		if plainName.MatchString(part) {
			return part
		}
		return `"` + strings.ReplaceAll(part, `"`, `""`) + `"`
	}
	return quote(n.Schema) + "." + quote(n.Table)
}

// RelationKind says what a relation is, in words.
type RelationKind string

const (
	PlainTable       RelationKind = "table"
	PartitionedTable RelationKind = "partitioned table"
)

// Relation is a table or view as PostgreSQL describes it.
type Relation struct {
	OID        int64        `json:"oid"`
	Kind       RelationKind `json:"kind"`
	Comment    string       `json:"comment,omitempty"`
	Attributes []*Attribute `json:"attributes"`
	// Key is the primary key. It is empty unless that tells all the relation's rows apart.
	Key         []string     `json:"key,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Constraints []Constraint `json:"constraints,omitempty"`
	// NoUpdate means that Remit's role may update none of its columns, and so cannot lock its rows.
	NoUpdate bool `json:"no_update,omitempty"`
	// Shape is a digest of its columns and its key.
	Shape string `json:"shape,omitempty"`
	// Edition is that of the Remit which read it. Reading it with another makes its triggers anew.
	Edition int `json:"edition,omitempty"`
}

// Attribute returns the column of that name, or nil.
func (r *Relation) Attribute(name string) *Attribute {
	return find(r.Attributes, func(a *Attribute) bool { return a.Name == name })
}

// Attribute is a column as PostgreSQL describes it.
type Attribute struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	// Identity stays the same while it is the same column, and its type of the same kind.
	Identity string `json:"identity,omitempty"`
	// Type is the declared type, in SQL. Base is what lies under its domains or, in an Array, under its elements'.
	Type  string `json:"type"`
	Base  string `json:"base"`
	Array bool   `json:"array,omitempty"`
	// Family is Base's short name, such as int4 or citext, or else enum or range.
	Family  string   `json:"family"`
	Values  []string `json:"values,omitempty"`
	NotNull bool     `json:"not_null,omitempty"`
	// Default is an expression, or "identity".
	Default   string `json:"default,omitempty"`
	Generated bool   `json:"generated,omitempty"`
	// Always marks an identity that takes no value from a caller.
	Always  bool   `json:"always,omitempty"`
	Comment string `json:"comment,omitempty"`
	Collating

	// Filled means that a new row gets a value unasked, and Varies that it is another each time. Drawn means that the
	// value is never given out again, even after a rollback.
	Filled bool `json:"filled,omitempty"`
	Varies bool `json:"varies,omitempty"`
	Drawn  bool `json:"drawn,omitempty"`
	// Rewritten means that the database sets the column on every update.
	Rewritten bool `json:"rewritten,omitempty"`
	// Counter means that it does so by adding one.
	Counter bool `json:"counter,omitempty"`
}

// Collating is a column's collation, unless that is the database's default or goes by code point.
type Collating struct {
	Collation string `json:"collation,omitempty"`
	// Nondeterministic means that it holds some different texts equal.
	Nondeterministic bool `json:"nondeterministic,omitempty"`
}

// StoredText is what a column that is shown as text really holds, which decides how it compares. See Attribute.
type StoredText struct {
	Family string `json:"family,omitempty"`
	Base   string `json:"base,omitempty"`
	Collating
}

// DeleteRule is what a foreign key does to its rows when the row that they refer to is deleted.
type DeleteRule string

const (
	NoRule      DeleteRule = ""
	RuleCascade DeleteRule = "cascade"
	RuleSetNull DeleteRule = "set null"
)

// ForeignKey ties Columns to the TargetColumns of a table.
type ForeignKey struct {
	Columns       []string     `json:"columns"`
	Target        RelationName `json:"target"`
	TargetColumns []string     `json:"target_columns"`
	OnDelete      DeleteRule   `json:"on_delete,omitempty"`
}

// Constraint is a constraint or unique index, known by the name that PostgreSQL's errors give.
type Constraint struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns,omitempty"`
	Unique  bool     `json:"unique,omitempty"`
	// Check is the definition of a check constraint.
	Check string `json:"check,omitempty"`
}
