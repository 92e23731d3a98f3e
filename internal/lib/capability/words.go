package capability

import (
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// word is one lower-case word of a text.
type word struct {
	text, stem string
	// opens marks the first word of a sentence or clause.
	opens bool
	// possessive marks a word that was written with 's.
	possessive bool
	// proper marks a capital inside a sentence, as a name has.
	proper bool
}

// plural guesses from the ending alone.
func (w word) plural() bool {
	for _, ending := range []string{"ss", "us", "is"} {
		if strings.HasSuffix(w.text, ending) {
			return false
		}
	}
	return strings.HasSuffix(w.text, "s") || w.text == "people" || w.text == "children"
}

// stemmer remembers the stems that it has worked out. It is for one goroutine.
type stemmer map[string]string

func (s stemmer) stem(text string) string {
	stem, known := s[text]
	if !known {
		env := snowballstem.NewEnv(text)
		english.Stem(env)
		stem = env.Current()
		// The stemmer leaves whole a plural with no vowel, such as "prs".
		if stem == text && len(text) == 3 && text[2] == 's' && text[0] != text[2] && !strings.ContainsAny(text[:2], "aeious") {
			stem = text[:2]
		}
		s[text] = stem
	}
	return stem
}

// words splits prose, snake_case and camelCase alike. What follows an apostrophe is dropped, but for n't and 've.
func (s stemmer) words(text string) []word {
	runes := []rune(text)
	words := make([]word, 0, len(runes)/5+1)
	opens := true
	for start := 0; start < len(runes); {
		if !inWord(runes[start]) {
			opens = opens || strings.ContainsRune(".,;:!?\n—", runes[start])
			start++
			continue
		}
		end := start + 1
		for end < len(runes) && inWord(runes[end]) && !startsHump(runes, end) {
			end++
		}
		lower, suffix := strings.ToLower(string(runes[start:end])), contraction(runes[end:])
		if suffix == "t" {
			lower = "not"
		}
		words = append(words, word{
			text: lower, stem: s.stem(lower), opens: opens, possessive: suffix == "s",
			proper: !opens && unicode.IsUpper(runes[start]) && !inWord(runes[start-1]),
		})
		start, opens = end, false
		if suffix != "" {
			start += 1 + len(suffix)
		}
		if suffix == "ve" {
			words = append(words, word{text: "have", stem: "have"})
		}
	}
	return words
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }

// startsHump tells whether a new word starts at i, as in "chartData" and "HTTPServer" but not "URLs".
func startsHump(runes []rune, i int) bool {
	if !unicode.IsUpper(runes[i]) {
		return false
	}
	if !unicode.IsUpper(runes[i-1]) {
		return unicode.IsLower(runes[i-1])
	}
	return i+2 < len(runes) && unicode.IsLower(runes[i+1]) && unicode.IsLower(runes[i+2])
}

// contraction returns the ending, such as "s" or "ll", that rest opens with after an apostrophe.
func contraction(rest []rune) string {
	if len(rest) < 2 || (rest[0] != '\'' && rest[0] != '’') {
		return ""
	}
	end := 1
	for end < len(rest) && inWord(rest[end]) {
		end++
	}
	switch ending := strings.ToLower(string(rest[1:end])); ending {
	case "s", "t", "d", "m", "ll", "re", "ve":
		return ending
	}
	return ""
}

// key is what a word or phrase is looked up by: its stems.
func key(words []word) string {
	joined := words[0].stem
	for _, w := range words[1:] {
		joined += " " + w.stem
	}
	return joined
}

// isSlip tells whether typed is meant with one letter added, dropped or changed, or two neighbours swapped.
// A short word is one slip from many others, so the shorter it is the fewer kinds of slip count.
func isSlip(typed, meant string) bool {
	same := 0
	for same < len(typed) && same < len(meant) && typed[same] == meant[same] {
		same++
	}
	t, m := typed[same:], meant[same:]
	switch {
	case same == 0 || len(typed) < 4:
		return false
	case len(t) == len(m)+1:
		return len(meant) >= 5 && t[1:] == m
	case len(m) == len(t)+1:
		return len(meant) >= 6 && m[1:] == t
	case len(t) != len(m) || t == "":
		return false
	}
	swapped := len(t) >= 2 && t[0] == m[1] && t[1] == m[0] && t[2:] == m[2:]
	return swapped || (len(meant) >= 7 && t[1:] == m[1:])
}
