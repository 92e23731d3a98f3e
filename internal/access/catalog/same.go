package catalog

import "github.com/shopspring/decimal"

// SameValue is SameCell, but a number is the same however many zeros its column pads it with.
func (c *Column) SameValue(a, b Cell) bool {
	if !c.Type.Is().Fractional || a == nil || b == nil || *a == *b {
		return SameCell(a, b)
	}
	left, leftErr := decimal.NewFromString(*a)
	right, rightErr := decimal.NewFromString(*b)
	return leftErr == nil && rightErr == nil && left.Equal(right)
}
