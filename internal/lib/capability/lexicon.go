package capability

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"
)

var (
	//go:embed english/filler.txt
	fillerFile string
	//go:embed english/operations.txt
	operationsFile string
	//go:embed english/synonyms.txt
	synonymsFile string
	//go:embed english/topics.txt
	topicsFile string
)

// longestPhrase is the number of words that a phrase of the word lists may have.
const longestPhrase = 4

// How much a match through another word is worth, against a match of the word itself.
const (
	synonymWeight = 0.75
	relatedWeight = 0.5
	topicWeight   = 0.35
	slipWeight    = 0.8
)

// sense is a word or phrase that another may stand for.
type sense struct {
	key    string
	weight float64
}

// lexicon is what is known of English. Its maps are by key, except where they say otherwise.
type lexicon struct {
	ignored map[string]bool // by spelling
	vague   map[string]bool
	plain   map[string]bool
	cues    map[string]cue
	senses  map[string][]sense
	// openers holds the first stem of every phrase.
	openers map[string]bool
	// stems holds every word of the lists, by spelling.
	stems stemmer
}

// cue is a word or phrase that tells the operation.
type cue struct {
	strengths strengths
	// spelled is its first word, which tells "delete" from "deleted".
	spelled []string
}

var englishLexicon = sync.OnceValue(func() *lexicon {
	l := &lexicon{
		ignored: map[string]bool{}, vague: map[string]bool{}, plain: map[string]bool{}, cues: map[string]cue{},
		senses: map[string][]sense{}, openers: map[string]bool{}, stems: stemmer{},
	}
	for _, line := range slices.Concat(lines(fillerFile), lines(operationsFile)) {
		label, list, _ := strings.Cut(line, ":")
		for _, phrase := range l.phrases(list) {
			l.addLabelled(label, phrase)
		}
	}
	for _, line := range lines(synonymsFile) {
		same, related, _ := strings.Cut(line, ">")
		group := l.phrases(same)
		l.link(group, group, synonymWeight)
		l.link(group, l.phrases(related), relatedWeight)
	}
	for _, line := range lines(topicsFile) {
		topic := l.phrases(line)
		l.link(topic, topic, topicWeight)
	}
	return l
})

func lines(file string) []string {
	return slices.DeleteFunc(strings.Split(file, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

func (l *lexicon) phrases(list string) [][]word {
	var phrases [][]word
	for text := range strings.SplitSeq(list, ",") {
		if words := l.stems.words(text); len(words) > 0 {
			phrases = append(phrases, words)
			l.openers[words[0].stem] = l.openers[words[0].stem] || len(words) > 1
		}
	}
	return phrases
}

// addLabelled panics on a malformed label, which only an edit of the embedded files can cause.
func (l *lexicon) addLabelled(label string, phrase []word) {
	switch label {
	case "ignored":
		l.ignored[phrase[0].text] = true
	case "vague":
		l.vague[key(phrase)] = true
	case "plain":
		l.plain[key(phrase)] = true
	default:
		names := strings.Fields(label)
		strength, err := strconv.ParseFloat(names[len(names)-1], 64)
		if err != nil {
			panic(err)
		}
		c := l.cues[key(phrase)]
		c.spelled = append(c.spelled, phrase[0].text)
		for _, name := range names[:len(names)-1] {
			op := operationNamed(name)
			c.strengths[op] = max(c.strengths[op], strength)
		}
		l.cues[key(phrase)] = c
	}
}

func (l *lexicon) link(from, to [][]word, weight float64) {
	for _, a := range from {
		for _, b := range to {
			if key(a) != key(b) {
				l.senses[key(a)] = append(l.senses[key(a)], sense{key(b), weight})
			}
		}
	}
}

// leading returns the length of the longest word or phrase that opens words and is in the table, or 0.
func leading[V any](l *lexicon, table map[string]V, words []word) int {
	length := 1
	for l.openers[words[0].stem] && length < min(longestPhrase, len(words)) && !words[length].opens {
		length++
	}
	for ; length > 0; length-- {
		if _, found := table[key(words[:length])]; found {
			break
		}
	}
	return length
}
