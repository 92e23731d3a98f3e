// Package capability ranks tools by how well they answer a request in plain English. It needs no model: it knows
// stems, synonyms, topics and the words that imply an operation, from the lists in the english directory.
package capability

import (
	"math"
	"slices"
	"strings"
)

// Document is what can be searched of one tool.
type Document struct {
	Name, Title, Description string
	// Fields are the names of its columns and arguments, and the values of its enums.
	Fields []string
}

// Index is a set of tools, ready to search. It never changes, and is safe for concurrent use.
type Index struct {
	lexicon  *lexicon
	tools    []tool
	postings map[string][]posting
	// stems holds every word of the tools, by spelling.
	stems  stemmer
	offers [operationCount]bool
	// subjectWords and families count those of all the tools.
	subjectWords, families int
}

// tool is what is kept of a Document.
type tool struct {
	name      string
	operation operation
	// subject is the name without its verb: the share that each word has in it, by rarity.
	subject []float64
	// firstWord numbers the subject's words among those of all tools.
	firstWord int
	// family is the same for tools that do different things to one subject.
	family int
	// general marks a tool such as "aggregateRecords", which does a special operation on any subject.
	general bool
	// guessed marks a tool whose name does not tell its operation.
	guessed bool
	// alone marks the only tool of its family.
	alone bool
}

// posting is the presence of a word or phrase in one tool.
type posting struct {
	tool     int
	strength float64
	// The words of the tool's subject that it spells are subject[from:to].
	from, to int
}

// How much a word says of a tool, by where it stands.
const (
	inName        = 1.0
	inTitle       = 0.7
	inOpening     = 0.55
	inDescription = 0.4
	inField       = 0.35
)

// NewIndex prepares documents for searching. It keeps no reference to the slice.
func NewIndex(documents []Document) *Index {
	x := &Index{lexicon: englishLexicon(), postings: map[string][]posting{}, stems: stemmer{}}
	length := 1.0
	for _, document := range documents {
		length += float64(document.length()) / float64(len(documents))
	}
	subjects := make([][]string, len(documents))
	families := map[string]int{}
	for i, document := range documents {
		subjects[i] = x.add(document, min(1.15, 1/(0.7+0.3*float64(document.length())/length)))
		family := strings.Join(subjects[i], " ")
		if family == "" || x.tools[i].general {
			family = "/" + document.Name
		}
		if _, seen := families[family]; !seen {
			families[family] = len(families)
		}
		x.tools[i].family = families[family]
	}
	x.families = len(families)
	sizes := make([]int, x.families)
	for _, t := range x.tools {
		sizes[t.family]++
	}
	for i, subject := range subjects {
		x.tools[i].alone = sizes[x.tools[i].family] == 1
		x.weighSubject(&x.tools[i], subject)
	}
	return x
}

func (d Document) length() int { return len(d.Description) + 8*len(d.Fields) }

// add indexes the next tool and returns the stems of its subject. brevity discounts the words of a long text.
func (x *Index) add(document Document, brevity float64) []string {
	l := x.lexicon
	name := x.stems.words(document.Name)
	title := x.stems.words(document.Title)
	description := x.stems.words(document.Description)
	op, verb := l.toolOperation(name, title, description)
	x.tools = append(x.tools, tool{name: strings.ToLower(document.Name), operation: op, guessed: verb < 0, general: op.special()})
	x.offers[op] = true
	t := &x.tools[len(x.tools)-1]

	var subject []word
	for i, w := range name {
		if i == verb {
			x.post(w.stem, posting{strength: inName})
		} else if !l.ignored[w.text] || (i > 0 && leading(l, l.senses, name[i-1:]) > 1) {
			subject = append(subject, w)
			t.general = t.general && (l.vague[w.stem] || l.plain[w.stem] || l.cues[w.stem].strengths[op] > 0)
		}
	}
	stems := make([]string, len(subject))
	for i, w := range subject {
		stems[i] = w.stem
		x.post(w.stem, posting{strength: inName, from: i, to: i + 1})
		if i > 0 {
			pair := posting{strength: inName, from: i - 1, to: i + 1}
			x.post(key(subject[i-1:i+1]), pair)
			x.post(x.stems.stem(subject[i-1].text+w.text), pair)
		}
	}

	opening := min(len(description), 25)
	x.postText(title, inTitle)
	x.postText(description[:opening], inOpening*max(brevity, 0.85))
	x.postText(description[opening:], inDescription*brevity)
	for _, field := range document.Fields {
		x.postText(x.stems.words(field), inField*brevity)
	}
	return stems
}

func (x *Index) postText(words []word, strength float64) {
	l := x.lexicon
	for i, w := range words {
		if !l.ignored[w.text] {
			x.post(w.stem, posting{strength: strength})
		}
		if l.openers[w.stem] {
			if length := leading(l, l.senses, words[i:]); length > 1 {
				x.post(key(words[i:i+length]), posting{strength: strength})
			}
		}
	}
}

// post records a key for the tool being added. Its best place counts, and each repeat adds a little.
func (x *Index) post(key string, p posting) {
	p.tool = len(x.tools) - 1
	postings := x.postings[key]
	if len(postings) == 0 || postings[len(postings)-1].tool != p.tool {
		x.postings[key] = append(postings, p)
		return
	}
	last := &postings[len(postings)-1]
	low, high := min(last.strength, p.strength), max(last.strength, p.strength)
	last.strength = high + max(0, 0.8-high)*low*0.4
	if last.to == 0 {
		last.from, last.to = p.from, p.to
	}
}

func (x *Index) weighSubject(t *tool, stems []string) {
	t.firstWord = x.subjectWords
	x.subjectWords += len(stems)
	t.subject = make([]float64, len(stems))
	total := 0.0
	for i, stem := range stems {
		if !slices.Contains(stems[:i], stem) {
			_, t.subject[i] = x.rarities(stem)
			total += t.subject[i]
		}
	}
	for i := range t.subject {
		t.subject[i] /= total
	}
}

// rarities says how rare a key is anywhere, and how rare in subjects: "email" may be a column of every table and yet
// name one tool. Each is near 1 for a key that one tool has, and falls as more have it, but never to nothing.
func (x *Index) rarities(key string) (anywhere, named float64) {
	subjects := 0
	for _, p := range x.postings[key] {
		subjects += min(1, p.to)
	}
	rarity := func(having int) float64 {
		all := float64(len(x.tools) + 1)
		return 0.2 + 0.8*math.Log(all/float64(max(1, having)))/math.Log(all)
	}
	anywhere = rarity(len(x.postings[key]))
	return anywhere, (anywhere + rarity(subjects)) / 2
}
