package capability

import (
	"slices"
	"strings"
)

// operation is what a tool does to its subject.
type operation int

const (
	opOther operation = iota
	opList
	opGet
	opCreate
	opUpdate
	opDelete
	opAggregate
	opChart
	opUndo
	opProfile
	opNarrate
	opClassify
	opExtract
	operationCount
)

func operationNamed(name string) operation {
	at := slices.Index([]string{
		"other", "list", "get", "create", "update", "delete", "aggregate", "chart", "undo", "profile", "narrate", "classify", "extract",
	}, name)
	if at < 0 {
		panic("capability: unknown operation " + name)
	}
	return operation(at)
}

func (op operation) reads() bool { return op == opList || op == opGet }

// special operations are those beyond reading and writing. One tool often does them for every subject.
func (op operation) special() bool { return op >= opAggregate }

// strengths says how strongly each operation is meant, from 0 to 1.
type strengths [operationCount]float64

// toolOperation finds the verb in a tool's name, and its position there. Of two verbs, as in "get_list" and
// "change_requests_list", it is the one that the title or description opens with, or else the first.
// With none, the position is -1 and that opening word decides.
func (l *lexicon) toolOperation(name []word, prose ...[]word) (operation, int) {
	opening := opOther
	for _, words := range prose {
		if opening == opOther && len(words) > 0 {
			opening = l.verb(word{text: strings.TrimSuffix(words[0].text, "s"), stem: words[0].stem})
		}
	}
	found, position := opOther, -1
	for i, w := range name {
		if op := l.verb(w); op != opOther && (position < 0 || (op == opening && found != opening)) {
			found, position = op, i
		}
	}
	if position < 0 && !opening.special() {
		found = opening
	}
	return found, position
}

// command returns the position of the first word that stands as a verb of command does, as in "please refund the
// order", or -1.
func (l *lexicon) command(words []word) int {
	for i := 0; i+1 < len(words); i++ {
		w, next := words[i], words[i+1]
		leads := w.opens || follows(words, i, " please you to and just so ")
		hasObject := !next.opens && (next.is(determiners) || next.proper)
		if leads && hasObject && !l.ignored[w.text] && !l.vague[w.stem] && !w.plural() && !w.proper && !strings.HasSuffix(w.text, "ing") {
			return i
		}
	}
	return -1
}

func (l *lexicon) verb(w word) operation {
	if c := l.cues[w.stem]; slices.Contains(c.spelled, w.text) {
		return operation(max(0, slices.Index(c.strengths[:], 1)))
	}
	return opOther
}

// requestOperations reads the operations that a request asks for, and where the object of its main verb starts.
func (l *lexicon) requestOperations(words []word) (wanted strengths, object int) {
	best, fading := 0.0, 1.0
	for i := 0; i < len(words); {
		length := leading(l, l.cues, words[i:])
		if length == 0 {
			i++
			continue
		}
		c := l.cues[key(words[i:i+length])]
		force := c.force(words, i)
		for op, strength := range c.strengths {
			if !operation(op).special() {
				strength *= fading
			}
			// Two hints at one operation say more than one.
			low, high := min(wanted[op], strength*force), max(wanted[op], strength*force)
			wanted[op] = min(1, high+low*0.2)
		}
		strongest := slices.Max(c.strengths[:]) * force
		if strongest*fading > best {
			best, object = strongest*fading, i+length
		}
		// What follows a clear verb mostly describes its object.
		if strongest >= 0.8 && c.strengths[opGet]+c.strengths[opList] == 0 {
			fading *= 0.8
		}
		i += length
	}
	if reportsChange(words) {
		wanted[opUpdate] = min(1, max(wanted[opUpdate], 0.55)+0.2*wanted[opUpdate])
	}
	return wanted, object
}

// force says how far the cue at i is an order, and not a noun ("the update"), a description ("deleted rows"), or denied.
func (c cue) force(words []word, i int) float64 {
	text := words[i].text
	acts := max(c.strengths[opCreate], c.strengths[opUpdate], c.strengths[opDelete]) > 0
	switch {
	case follows(words, i, denials) || (follows(words, i, " to ") && i >= 2 && follows(words, i-2, denials)):
		return 0
	case text == "new" && !follows(words, i, " a ") && !words[i].opens:
		return 0.4
	case text == "new":
		return 0.8
	case text == "get" || text == "fetch" || text == "retrieve" || text == "view" || text == "read":
		return 0.75
	case acts && (follows(words, i, determiners+"last latest of ") || (!words[i].opens && words[i-1].possessive)):
		return 0.35
	case slices.Contains(c.spelled, text):
		return 1
	case strings.HasSuffix(text, "ing"):
		return 0.7
	case strings.HasSuffix(text, "ed") && follows(words, i, " be it them "):
		return 0.9
	case !acts && c.strengths[opList]+c.strengths[opGet] == 0:
		return 0.8
	}
	return 0.3
}
