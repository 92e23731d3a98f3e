package page

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"remit/internal/access/catalog"
	"remit/internal/lib/script"
	"remit/internal/platform/fault"
)

// Identifier tidies a typed name: "Due date" is due_date. What it cannot tidy, validation refuses.
func Identifier(c echo.Context, field string) string {
	return strings.ToLower(strings.Join(strings.Fields(Text(c, field)), "_"))
}

// SplitList reads a list that was typed with a separator, and drops what is blank.
func SplitList(text, separator string) (items []string) {
	for item := range strings.SplitSeq(text, separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func Optional(text string) catalog.Cell {
	if text == "" {
		return nil
	}
	return &text
}

func OrEmpty(cell catalog.Cell) string {
	if cell == nil {
		return ""
	}
	return *cell
}

// PairLines writes names and values one on each line, and ReadPairs reads them back.
func PairLines(pairs map[string]string, separator string) string {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, name+separator+pairs[name])
	}
	return strings.Join(lines, "\n")
}

func ReadPairs(c echo.Context, field, separator string) (pairs map[string]string) {
	for _, line := range SplitList(Lines(c, field), "\n") {
		if pairs == nil {
			pairs = map[string]string{}
		}
		name, value, _ := strings.Cut(line, separator)
		pairs[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return pairs
}

// WithScriptDetail replaces the vague error that callers get for a failed script with its line and cause.
// It is only for admins.
func WithScriptDetail(err error) error {
	if detail, ok := errors.AsType[*script.Error](err); ok {
		return fault.Field("script", "%v", detail)
	}
	return err
}
