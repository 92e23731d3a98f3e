package catalog

import (
	"strconv"
	"time"

	"github.com/shopspring/decimal"
)

// Period is how far back a budget looks from the moment of a call.
type Period string

// Periods lists them, shortest first.
func Periods() []Period { return []Period{"hour", "day", "week", "month"} }

// Length is how long the period lasts.
func (p Period) Length() time.Duration { return units[string(p)] }

// Budget caps what an agent does unattended in a period: the rows that it writes, or how far it moves a column.
type Budget struct {
	RowsWritten *int64 `json:"rows_written,omitempty"`
	// Sum names a column as table.column, and Max is the most that its absolute changes may add up to.
	Sum string `json:"sum,omitempty"`
	Max string `json:"max,omitempty"`
	Per Period `json:"per"`
}

// Limit is the cap of a budget that has been validated.
func (b *Budget) Limit() decimal.Decimal {
	if b.RowsWritten != nil {
		return decimal.NewFromInt(*b.RowsWritten)
	}
	return decimal.RequireFromString(b.Max)
}

// String says what the budget allows: "200 rows written per day".
func (b *Budget) String() string {
	if b.RowsWritten != nil {
		return Count(int(*b.RowsWritten), "row") + " written per " + string(b.Per)
	}
	return b.Max + " of " + b.Sum + " per " + string(b.Per)
}

// ParseRows reads the cap of a budget of rows. What is no whole number is below zero, for validation to refuse.
func ParseRows(text string) *int64 {
	rows, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		rows = -1
	}
	return &rows
}
