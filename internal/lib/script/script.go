// Package script runs endpoints' Starlark scripts. The interpreter bounds neither memory nor the time spent inside a
// builtin, so scripts run in children of this binary, and reach data only by asking the parent's Host.
package script

import (
	"context"
	"fmt"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/platform/exactjson"
)

const (
	// TimeLimit bounds one run by the clock, its calls to the Host included.
	TimeLimit = 5 * time.Second
	// MemoryLimit bounds the bytes of a run's heap.
	MemoryLimit = 128 << 20
	// MaxRows is the most rows that one db.list or db.aggregate gives. More is an error, since a sum over a list that
	// was silently cut would be wrong.
	MaxRows = 10_000

	maxSourceBytes = 256 << 10
	maxValueBytes  = 4 << 20
	maxMessage     = 4000
)

// Field is a named, typed value on its way into a script.
type Field struct {
	Name string
	Type catalog.Type
	Cell catalog.Cell
}

// Row is what a script sees as a dict, in this order.
type Row []Field

// Caller is who called the endpoint. The script sees an empty string as None.
type Caller struct {
	Agent, Email, UID string
	Scope             map[string]string
}

// Request is everything that a run depends on, besides the Host's answers.
type Request struct {
	Source string
	Input  Row
	Now    time.Time
	// Location is a zone with an IANA name, or nil for UTC.
	Location *time.Location
	Caller   Caller
}

// Query selects rows that match both Where and Filter.
type Query struct {
	Table string
	// Where is null, or an object of columns and the values that they must equal. A null member asks for a null cell.
	Where  exactjson.Value
	Filter string
	Sort   string
	// Limit is from 1 to MaxRows+1. A Host must not apply a lower one of its own.
	Limit int
}

// Metric is one figure of an aggregation. Column is empty for a count of rows.
type Metric struct{ Op, Column, As string }

// Aggregation asks for figures over the rows of a Query, whose Sort and Limit apply to the groups.
type Aggregation struct {
	Query
	Metrics []Metric
	GroupBy []string
	Having  string
	// Timezone is empty for the app's own.
	Timezone string
}

// Host is a script's only way out. It is called on the goroutine of Run, with its context. Arguments are checked for
// their shape alone; values is always an object. An error ends the script, which cannot catch it.
type Host interface {
	// Get returns a nil Row if there is none of that uid.
	Get(ctx context.Context, table, uid string) (Row, error)
	List(ctx context.Context, query Query) ([]Row, error)
	Create(ctx context.Context, table string, values exactjson.Value) (Row, error)
	Update(ctx context.Context, table, uid string, values exactjson.Value) (Row, error)
	// Delete returns the number of rows deleted. The strategy is restrict, cascade or nullify.
	Delete(ctx context.Context, table, uid, strategy string) (int, error)
	Aggregate(ctx context.Context, aggregation Aggregation) ([]Row, error)
}

// Error is the cause of the *fault.Error that Check or Run returns for a script's own failure. After a run it may
// quote rows, so it is for admins only.
type Error struct {
	// Line counts from 1. It is 0 if no line is at fault, as when a limit is passed.
	Line   int
	Detail string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Detail
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Detail)
}
