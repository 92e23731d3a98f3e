package sheet

import (
	"slices"
	"strings"
)

// grouped reports whether a row holds headers that each stand over several names in the first of the rows below, and
// if so returns the two as one header.
func grouped(upper Row, below []Row) (Row, bool) {
	if len(below) == 0 || below[0].Line != upper.Line+1 || filled(upper.Cells) < 2 {
		return upper, false
	}
	lower := below[0]
	if !slices.ContainsFunc(upper.details, func(d detail) bool { return d.span > 0 }) {
		if !namesData(lower, below[1:]) {
			return upper, false
		}
		upper = spread(upper, len(lower.Cells))
	} else if slices.ContainsFunc(lower.Cells, isAmount) {
		return upper, false
	}
	groups := false
	for i, cell := range upper.Cells {
		span := upper.detail(i).span
		for j := i; span > 0 && j <= i+span; j++ {
			if groups = true; lower.cell(j) == "" && lower.detail(i).span == 0 || lower.cell(i) == lower.cell(i+1) {
				return upper, false
			}
		}
		// Among text, a value under a header that is not merged may as well be data.
		if span == 0 && cell != "" && lower.cell(i) != "" && lower.cell(i) != cell && !namesData(lower, below[1:]) {
			return upper, false
		}
	}
	return joinHeaders(upper, lower), groups
}

// namesData reports whether a row has only words, one of which stands over numbers or dates.
func namesData(row Row, below []Row) bool {
	if slices.ContainsFunc(row.Cells, isData) || looksLikeUnits(row) {
		return false
	}
	for i, cell := range row.Cells {
		if cell != "" && !isPlaceholder(cell) && len(below) > 0 && !slices.ContainsFunc(below, func(r Row) bool { return !isData(r.cell(i)) }) {
			return true
		}
	}
	return false
}

// spread merges each cell with those after it that are empty or the same, which is how merged cells end up in CSV.
func spread(row Row, width int) Row {
	merged := Row{Line: row.Line}
	for i := 0; i < width; i++ {
		start := i
		for row.cell(start) != "" && i+1 < width && (row.cell(i+1) == "" || row.cell(i+1) == row.cell(start)) {
			i++
		}
		merged.set(start, row.cell(start), detail{span: i - start})
	}
	return merged
}

// joinHeaders makes one header of two rows. Where the lower names repeat, Q1 under Budget becomes "Budget Q1".
func joinHeaders(upper, lower Row) Row {
	names := slices.DeleteFunc(slices.Sorted(slices.Values(lower.Cells)), isNull)
	repeated := len(names) > len(slices.Compact(slices.Clone(names)))
	joined := Row{Line: lower.Line}
	group, end := "", -1
	for i := range max(len(upper.Cells), len(lower.Cells)) {
		if i > end {
			group, end = upper.cell(i), i+upper.detail(i).span
		}
		name := lower.cell(i)
		if name == "" {
			name = upper.cell(i)
		} else if repeated && name != group {
			name = strings.TrimSpace(group + " " + name)
		}
		joined.set(i, name, lower.detail(i))
	}
	return joined
}
