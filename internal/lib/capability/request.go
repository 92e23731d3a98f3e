package capability

import (
	"slices"
	"strings"
	"unicode"
)

// These bound the work that one request can cause.
const (
	longestRequest = 8 << 10
	mostSlips      = 24
)

// request is a query, understood.
type request struct {
	terms  []term
	wanted strengths
	// verb is the position in terms of a verb of command that tells no operation, such as "refund", or -1.
	verb int
	// identifiers are the words written as code is, such as "list_users", in lower case.
	identifiers []string
}

// term is a word or phrase of a request.
type term struct {
	// senses are the keys that it may match, itself first.
	senses []sense
	weight float64
	// telling is false for a term that is too vague to make a match alone.
	telling bool
	plural  bool
}

// How much a term counts, by the part that it plays.
const (
	vagueWeight      = 0.25
	pairWeight       = 0.35
	deniedWeight     = 0.3
	dullNounWeight   = 0.5
	possessiveWeight = 0.8
	objectWeight     = 1.2
	headWeight       = 1.5
)

func (x *Index) understand(query string) request {
	l, stems := x.lexicon, stemmer{}
	query = query[:min(len(query), longestRequest)]
	words := stems.words(query)
	r := request{verb: -1, identifiers: identifiers(query)}
	l.joinParticles(words)
	trust := x.mend(words)
	wanted, object := l.requestOperations(words)
	command := l.command(words)
	if command >= 0 && leading(l, l.cues, words[command:]) == 0 && slices.Max(wanted[opCreate:]) < 0.7 {
		weight := headWeight
		switch verb := words[command].stem; {
		case slices.ContainsFunc(x.postings[verb], func(p posting) bool { return p.to > 0 && x.tools[p.tool].guessed }):
			object = len(words)
		case x.meansSubject(verb):
			// To invoice someone is to make an invoice.
			wanted[opCreate], wanted[opUpdate], object = max(wanted[opCreate], 0.6), max(wanted[opUpdate], 0.5), len(words)
		default:
			// No tool is named for the verb, and most verbs change their object.
			wanted[opUpdate], object, weight = max(wanted[opUpdate], 0.55), command+1, objectWeight
		}
		r.verb = 0
		r.add(x.term(words[command:command+1], weight*trust[command], true))
	}
	for op := opAggregate; op < operationCount; op++ {
		// "How many" and "what tone" are plain questions where no tool counts or classifies.
		if !x.offers[op] && op != opUndo {
			wanted[opList], wanted[opGet] = max(wanted[opList], wanted[op]/2), max(wanted[opGet], wanted[op]/2)
			wanted[op] = 0
		}
	}
	r.wanted = wanted
	emphasis := x.emphasis(words, object)

	plainUntil := 0
	for i, w := range words {
		plainUntil = max(plainUntil, i+leading(l, l.plain, words[i:]))
		if length := leading(l, l.senses, words[i:]); length > 1 {
			r.add(x.term(words[i:i+length], emphasis[i+length-1], true))
		} else if i+1 < len(words) && !words[i+1].opens && i >= plainUntil {
			r.add(term{senses: []sense{{key(words[i : i+2]), 1}}, weight: pairWeight, plural: words[i+1].plural()})
			if joined := stems.stem(w.text + words[i+1].text); joined != w.stem && !l.ignored[w.text] && !x.spellsPair(words[i:i+2]) {
				r.add(term{senses: []sense{{joined, 1}}, weight: 1, telling: x.postings[joined] != nil, plural: words[i+1].plural()})
			}
		}
		if l.ignored[w.text] {
			continue
		}
		// "The lists" and "a record" may be what a tool is about, though "list" and "record" seldom are.
		dull := i < plainUntil || l.vague[w.stem] || !strings.ContainsFunc(w.text, unicode.IsLetter)
		switch {
		case !dull || (emphasis[i] == headWeight && x.namesSubject(w.stem)):
			r.add(x.term(words[i:i+1], emphasis[i]*trust[i], true))
		case (w.plural() || follows(words, i, determiners)) && x.meansSubject(w.stem):
			r.add(x.term(words[i:i+1], dullNounWeight, true))
		default:
			r.add(x.term(words[i:i+1], vagueWeight, false))
		}
	}
	return r
}

func identifiers(query string) []string {
	var found []string
	for _, token := range strings.FieldsFunc(query, func(r rune) bool { return !inWord(r) && !strings.ContainsRune("_-.", r) }) {
		if token = strings.Trim(token, "-."); len((stemmer{}).words(token)) > 1 {
			found = append(found, strings.ToLower(token))
		}
	}
	return found
}

func (x *Index) term(words []word, weight float64, telling bool) term {
	own := key(words)
	return term{
		senses: append([]sense{{own, 1}}, x.lexicon.senses[own]...),
		weight: weight, telling: telling, plural: slices.ContainsFunc(words, word.plural),
	}
}

// add keeps one of each term, at its greatest weight.
func (r *request) add(t term) {
	at := slices.IndexFunc(r.terms, func(other term) bool { return other.senses[0] == t.senses[0] })
	if at < 0 {
		r.terms = append(r.terms, t)
	} else if t.weight > r.terms[at].weight {
		r.terms[at] = t
	}
}

func (x *Index) spellsPair(words []word) bool { return x.postings[key(words)] != nil }

// namesSubject tells whether the key is part of the subject of a tool that has one.
func (x *Index) namesSubject(key string) bool {
	return slices.ContainsFunc(x.postings[key], func(p posting) bool { return p.to > 0 && !x.tools[p.tool].general })
}

// meansSubject tells whether the key, or a synonym of it, names a subject.
func (x *Index) meansSubject(key string) bool {
	return x.namesSubject(key) || slices.ContainsFunc(x.lexicon.senses[key], func(s sense) bool {
		return s.weight == synonymWeight && x.namesSubject(s.key)
	})
}

// emphasis weighs each word. The object of the verb counts most, and of "customer invoices" the last word that names
// a subject, so that "add a note to the deal" is about notes.
func (x *Index) emphasis(words []word, object int) []float64 {
	l := x.lexicon
	weights := slices.Repeat([]float64{1}, len(words))
	head, started := -1, false
	for i := object; i < len(words) && (i == object || !words[i].opens); i++ {
		w := words[i]
		if l.ignored[w.text] {
			if started {
				break
			}
			continue
		}
		dull := l.vague[w.stem] || l.plain[w.stem]
		started = started || !dull
		weights[i] = objectWeight
		if x.meansSubject(w.stem) && !w.possessive && (!dull || (head < 0 && l.plain[w.stem])) {
			head = i
		}
	}
	if head >= 0 {
		weights[head] = headWeight
	}
	for i, w := range words {
		if w.possessive {
			weights[i] = possessiveWeight
		} else if follows(words, i, denials) && !strings.HasSuffix(w.text, "d") {
			weights[i] = deniedWeight // "don't send", but not "hasn't paid"
		}
	}
	return weights
}

// mend replaces each unknown word that is one slip from a known one, and returns how far each word can be trusted.
func (x *Index) mend(words []word) []float64 {
	l := x.lexicon
	trust := slices.Repeat([]float64{1}, len(words))
	tried := 0
	for i, w := range words {
		_, listed := l.stems[w.text]
		_, cue := l.cues[w.stem]
		if len(w.text) < 4 || w.proper || listed || cue || x.postings[w.stem] != nil || l.senses[w.stem] != nil || l.vague[w.stem] {
			continue
		}
		tried++
		if tried > mostSlips {
			break
		}
		for _, known := range []stemmer{x.stems, l.stems} {
			if meant := known.nearest(w.text); meant != "" {
				words[i].text, words[i].stem, trust[i] = meant, known[meant], slipWeight
				if w.plural() && !words[i].plural() {
					words[i].text += "s"
				}
				break
			}
		}
	}
	return trust
}

// nearest returns the first in alphabetical order of the words that typed may be a slip for, in either number.
func (s stemmer) nearest(typed string) string {
	nearest, singular, plural := "", strings.TrimSuffix(typed, "s"), typed+"s"
	for meant := range s {
		if meant[0] != typed[0] || (nearest != "" && meant > nearest) {
			continue
		}
		if isSlip(typed, meant) || isSlip(singular, meant) || (len(typed) >= 6 && isSlip(plural, meant)) {
			nearest = meant
		}
	}
	return nearest
}
