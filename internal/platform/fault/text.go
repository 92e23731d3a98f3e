package fault

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Shorten cuts text to at most n characters, marking the cut, and makes it safe to store.
func Shorten(text string, n int) string {
	for i := range text {
		n--
		if n < 0 {
			text = text[:i] + "…"
			break
		}
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Quote shows a caller's own text inside a message.
func Quote(text string) string { return strconv.Quote(Shorten(text, 80)) }

// Hint ends a message about an unknown name with the nearest of the known ones, or a short list of them.
// The caller passes only names that the reader may see.
func Hint[T ~string](name string, choices []T) string {
	known := make([]string, len(choices))
	for i, choice := range choices {
		known[i] = string(choice)
	}
	name = strings.ToLower(Shorten(name, 80))
	nearest, best := "", len(name)/3+2
	for _, candidate := range known {
		lower := strings.ToLower(candidate)
		distance := levenshtein.ComputeDistance(name, lower)
		if len(name) > 2 && strings.Contains(lower, name) {
			distance = min(distance, 1)
		}
		if distance < best {
			nearest, best = candidate, distance
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(known) > 0 && len(known) <= 20:
		return "; use one of " + strings.Join(known, ", ")
	}
	return ""
}

// CheckText refuses an input that is blank, longer than most characters, or not safe to store.
func CheckText(path, text string, most int) error {
	if strings.TrimSpace(text) == "" || text != Shorten(text, most) {
		return Field(path, "must be text of 1 to %d characters", most)
	}
	return nil
}
