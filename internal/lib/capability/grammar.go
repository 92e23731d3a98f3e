package capability

import (
	"slices"
	"strings"
	"unicode"
)

// Closed classes of words, each with a space on both sides.
const (
	determiners = " the a an this that these those my our his her their "
	denials     = " not never without "
	particles   = " off out back up down away over forward know rid "
	asking      = " what which who whose when where why how has have did does do is are was were any "
)

// longestObject is the number of words that may stand between a verb and its particle.
const longestObject = 4

func (w word) is(class string) bool { return strings.Contains(class, " "+w.text+" ") }

// follows tells whether the word before i, in the same clause, is of the class.
func follows(words []word, i int, class string) bool { return !words[i].opens && words[i-1].is(class) }

// joinParticles moves a particle next to its verb, so that "throw the draft away" reads as "throw away the draft".
func (l *lexicon) joinParticles(words []word) {
	for i, verb := range words {
		if !l.openers[verb.stem] || leading(l, l.cues, words[i:]) > 1 || leading(l, l.senses, words[i:]) > 1 {
			continue
		}
		for j := i + 1; j < min(len(words), i+2+longestObject) && !words[j].opens; j++ {
			particle := words[j]
			phrase := key([]word{verb, particle})
			if _, cue := l.cues[phrase]; particle.is(particles) && (cue || l.senses[phrase] != nil) {
				copy(words[i+2:j+1], words[i+1:j])
				words[i+1] = particle
				break
			}
		}
	}
}

// reportsChange tells whether the words state news ("she has moved") or a new figure ("to 80") and ask no question.
func reportsChange(words []word) bool {
	if slices.ContainsFunc(words, func(w word) bool { return w.opens && w.is(asking) }) {
		return false
	}
	for i, w := range words {
		participle := strings.HasSuffix(w.text, "ed") || w.is(" paid sent sold won lost left done ")
		perfect := follows(words, i, " has have been now ") && participle
		figure := follows(words, i, " to ") && unicode.IsDigit(rune(w.text[0]))
		if perfect || figure {
			return true
		}
	}
	return false
}
