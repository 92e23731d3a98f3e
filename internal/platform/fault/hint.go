package fault

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxListed is the most names that a hint lists.
const maxListed = 20

// Hint ends a message about an unknown name. It suggests a known one only if that is the same name spelled rightly,
// since a model takes a suggestion, and would get the answer to another question. Otherwise it gives a short list.
// The caller passes only names that the reader may see.
func Hint[T ~string](name string, choices []T) string {
	name = Shorten(name, 80)
	words := wordsOf(name)
	var known, related, nearest []string
	best := 0
	for _, choice := range choices {
		candidate := string(choice)
		theirs := wordsOf(candidate)
		if known = append(known, candidate); slices.ContainsFunc(words, func(word string) bool { return len(word) > 2 && slices.Contains(theirs, word) }) {
			related = append(related, candidate)
		}
		if !respells(words, theirs) {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); nearest == nil || distance < best {
			nearest, best = []string{candidate}, distance
		} else if distance == best && !slices.Contains(nearest, candidate) {
			nearest = append(nearest, candidate)
		}
	}
	switch {
	case len(nearest) == 1:
		return fmt.Sprintf("; did you mean %q?", nearest[0])
	case len(known) > 0 && len(known) <= maxListed:
		return "; use one of " + strings.Join(known, ", ")
	case len(related) > 0 && len(related) <= maxListed:
		return "; among the known names are " + strings.Join(related, ", ")
	}
	return ""
}

var (
	camelHump   = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	wordPattern = regexp.MustCompile(`\pL+|\pN+`)
	// endings say only what sort of value a name holds.
	endings = []string{"uid", "at", "on", "date"}
)

// wordsOf splits unit_price and UnitPrice alike.
func wordsOf(name string) []string {
	words := wordPattern.FindAllString(strings.ToLower(camelHump.ReplaceAllString(name, "$1 $2")), -1)
	for i, word := range words {
		if word == "id" {
			words[i] = "uid"
		}
	}
	return words
}

// respells reports whether two names differ only in where words break, in a slip within each word, or in an ending.
func respells(given, known []string) bool {
	if len(given) == 0 {
		return false
	}
	if len(known) == len(given)+1 && slices.Contains(endings, known[len(given)]) && slices.Equal(given, known[:len(given)]) {
		return true
	}
	return strings.Join(given, "") == strings.Join(known, "") || slices.EqualFunc(given, known, slip)
}

// slip reports whether two words are one, but for a plural or for one wrong, missing, extra or swapped letter.
func slip(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case a == b:
		return true
	case len(b) < 4 || a[0] != b[0] || a[0] <= '9': // as rate and date, or 2024 and 2025
		return false
	case b == a+"es" || b == strings.TrimSuffix(a, "y")+"ies":
		return true
	case len(a) == len(b) && strings.HasSuffix(a, "ee") != strings.HasSuffix(b, "ee"): // as payer and payee
		return false
	}
	for i := 2; i < len(a); i++ {
		if a[:i-1]+a[i:i+1]+a[i-1:i]+a[i+1:] == b {
			return true
		}
	}
	return levenshtein.ComputeDistance(a, b) == 1
}
