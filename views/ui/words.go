package ui

import (
	"cmp"
	"strconv"
	"strings"

	"remit/internal/access/catalog"
	"remit/internal/platform/lists"
)

// Grouped separates a number's thousands, and leaves every digit as it is.
func Grouped(number string) string {
	end := strings.IndexByte(number+".", '.')
	for at := end - 3; at > 0 && number[at-1] >= '0' && number[at-1] <= '9'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

func Figure(n int) string { return Grouped(strconv.Itoa(n)) }

func Count(n int, thing string) string {
	digits, noun, _ := strings.Cut(catalog.Count(n, thing), " ")
	return Grouped(digits) + " " + noun
}

func Listed[T ~string](items []T, none string) string {
	return cmp.Or(strings.Join(lists.Strings(items), ", "), none)
}

// And lists things as a sentence does: "a, b and c".
func And(items []string) string {
	if last := len(items) - 1; last > 0 {
		return strings.Join(items[:last], ", ") + " and " + items[last]
	}
	return strings.Join(items, "")
}

// Sentence gives a clause a capital and a full stop.
func Sentence(clause string) string { return catalog.Capital(clause) + "." }
