package fault

import (
	"strconv"
	"strings"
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

// CheckText refuses an input that is blank, longer than most characters, or not safe to store.
func CheckText(path, text string, most int) error {
	if strings.TrimSpace(text) == "" || text != Shorten(text, most) {
		return Field(path, "must be text of 1 to %d characters", most)
	}
	return nil
}
