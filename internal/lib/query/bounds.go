package query

import (
	"fmt"
	"regexp"
	"strings"

	"remit/internal/platform/fault"
)

// PostgreSQL bounds a statement's time, but not its memory. Three bounds stand in for that:
//   - cost counts nodes as the planner will have them, once it has put each subquery's results in their places.
//   - size is the most that a value can come to, taking each cell for cellSize bytes. built sums it over all that grows.
//   - The meter counts, as the query runs, the bytes that aggregates and recursion collect.
const (
	maxDepth = 256
	maxCost  = 100_000

	cellSize      = 100
	growingSize   = 32 << 10
	collectedSize = 128 << 10
	maxBuilt      = 4 << 20
	maxPadding    = 1000

	maxCollected = 128 << 20
	// Meter is the setting in which the meter counts. It must be 0 when a statement starts.
	Meter       = "remit.collected"
	meterSignal = "remit collected too much"
)

var (
	tooDeep      = fmt.Sprintf("passes the limit of %d levels of nesting", maxDepth)
	errCollected = fault.New(fault.TooLarge, "passes the limit of %d MiB that aggregates and recursion may collect", maxCollected>>20).At(argument)
)

// enter counts a node, and returns the function that leaves it.
func (w *writer) enter() (leave func()) {
	if w.depth++; w.depth > maxDepth {
		w.refuse(nowhere, "%s", tooDeep)
	}
	w.spend(1)
	return func() { w.depth-- }
}

func (w *writer) spend(cost int) {
	if w.cost += cost; w.cost > maxCost {
		w.refuse(nowhere, "is too complex: with each subquery's results in their places, it passes the limit of %d terms", maxCost)
	}
}

// build counts a value that is larger than what it is made from.
func (w *writer) build(size, location int) int {
	if w.built += size; w.built > maxBuilt {
		w.refuse(location, "could make a huge value from small ones, which is not allowed")
	}
	return size
}

// meter is a condition that counts some values' bytes. It is true, or fails once the query has collected too many.
func meter(values ...string) string {
	total := "pg_catalog.current_setting('" + Meter + "')::pg_catalog.int8 OPERATOR(pg_catalog.+) 24"
	for _, v := range values {
		total += " OPERATOR(pg_catalog.+) coalesce(pg_catalog.octet_length(CAST(" + v + " AS pg_catalog.text)), 0)"
	}
	return fmt.Sprintf("CAST(CASE WHEN pg_catalog.set_config('%s', (%s)::pg_catalog.text, true)::pg_catalog.int8 <= %d THEN 'true' ELSE '%s' END AS pg_catalog.bool)",
		Meter, total, maxCollected, meterSignal)
}

func largest(values []value) (size int) {
	for _, v := range values {
		size = max(size, v.size)
	}
	return size
}

func together(values []value) (size int) {
	for _, v := range values {
		size += v.size
	}
	return size
}

// escaped is the size of values inside another, where each quote and backslash is doubled.
func escaped(values []value) int { return 2 * together(values) }

// checkedCall is a call whose arguments have been written.
type checkedCall struct {
	*writer
	*call
	name string
	args []value
}

// sizer gives the size of a call's result, or refuses the call. PostgreSQL refuses one with too few arguments.
type sizer func(checkedCall) int

// length is the size of an argument, which is exact if it is written out.
func (c checkedCall) length(i int) int {
	if i >= len(c.args) {
		return 0
	}
	if text, written := c.Args[i].text(); written {
		return len(text)
	}
	return c.args[i].size
}

// written returns an argument that must be a string literal.
func (c checkedCall) written(i int, what string) string {
	if i >= len(c.args) {
		return ""
	}
	arg := c.Args[i]
	if arg.Cast != nil && c.args[i].name == "jsonpath" {
		arg = arg.Cast.Arg
	}
	text, written := arg.text()
	if !written {
		c.refuse(c.Location, "%s is allowed only with its %s written out", c.name, what)
	}
	return text
}

func (c checkedCall) times(factor int) int {
	return c.build(largest(c.args[:min(1, len(c.args))])*max(1, factor), c.Location)
}

func small(checkedCall) int     { return cellSize }
func raised(checkedCall) int    { return growingSize }
func collected(checkedCall) int { return collectedSize }
func joined(c checkedCall) int  { return c.build(together(c.args), c.Location) }
func quoted(c checkedCall) int  { return c.build(escaped(c.args), c.Location) }

// part is for a result that is no larger than an argument, or than what the call is ordered by.
func part(c checkedCall) int {
	if c.WithinGroup {
		return collectedSize
	}
	return largest(c.args)
}

func spelledOut(c checkedCall) int { return c.build(12*c.length(1), c.Location) }

func separated(c checkedCall) int {
	if c.name == "concat_ws" {
		return c.build(together(c.args)+c.length(0)*len(c.args), c.Location)
	}
	return c.times(1 + c.length(1) + c.length(2))
}

func replaced(c checkedCall) int {
	if len(c.Args) == 3 && c.name == "replace" && c.Args[1].Constant != nil {
		old := max(1, c.length(1))
		return c.times((c.length(2) + old - 1) / old)
	}
	return c.times(1 + c.length(2))
}

func matched(c checkedCall) int {
	groups := c.length(1)
	if len(c.Args) > 1 && c.Args[1].Constant != nil {
		groups = strings.Count(c.args[1].sql, "(")
	}
	return c.times(1 + groups)
}

func paddedTo(c checkedCall) int {
	if len(c.Args) > 1 {
		if width, written := c.Args[1].integer(); !written || width > maxPadding {
			c.refuse(c.Location, "%s is allowed only with its length written out, and at most %d", c.name, maxPadding)
		}
	}
	return maxPadding
}

var wideField = regexp.MustCompile(`%(\d+\$)?-*(\*|\d{4})`)

func formatted(c checkedCall) int {
	format := c.written(0, "format")
	if wideField.MatchString(strings.ReplaceAll(format, "%%", "")) {
		c.refuse(c.Location, "format is allowed only with widths that are written out, and below %d", maxPadding)
	}
	return c.build(len(format)+strings.Count(format, "%")*max(maxPadding, 2*largest(c.args)), c.Location)
}

// repeating finds the steps of a JSON path that can give one value many times.
var repeating = regexp.MustCompile(`\*\s*\*|,`)

func alongPath(c checkedCall) int {
	if repeating.MatchString(c.written(1, "path")) {
		c.refuse(c.Location, "%s is not allowed with ** or a comma in its path", c.name)
	}
	return largest(c.args)
}
