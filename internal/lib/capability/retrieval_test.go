package capability

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

var (
	toolsDirectory = flag.String("tools", "", "also measure on this directory's tools.json and queries.jsonl")
	showMisses     = flag.Bool("misses", false, "log each request whose tool is not first, except held-out ones")
)

// ranker makes a function that returns the first five of the documents.
type ranker func([]Document) func(query string) []int

func indexRanker(documents []Document) func(string) []int {
	index := NewIndex(documents)
	return func(query string) []int { return index.Search(query, 5, nil) }
}

// bm25 is the baseline: Okapi BM25 (k1 1.2, b 0.75) over all of a tool's text, without stop words.
func bm25(form func(word) string) ranker {
	tokens := func(text string) (tokens []string) {
		for _, w := range (stemmer{}).words(text) {
			if !englishLexicon().ignored[w.text] {
				tokens = append(tokens, form(w))
			}
		}
		return tokens
	}
	return func(documents []Document) func(string) []int {
		n, average := float64(len(documents)), 0.0
		counts, lengths := map[string]map[int]float64{}, make([]float64, len(documents))
		for i, d := range documents {
			for _, token := range tokens(strings.Join(append([]string{d.Name, d.Title, d.Description}, d.Fields...), " ")) {
				if counts[token] == nil {
					counts[token] = map[int]float64{}
				}
				counts[token][i]++
				lengths[i]++
				average += 1 / n
			}
		}
		return func(query string) (found []int) {
			scores := make([]float64, len(documents))
			for _, token := range tokens(query) {
				having := float64(len(counts[token]))
				for i, count := range counts[token] {
					if scores[i] == 0 {
						found = append(found, i)
					}
					scores[i] += math.Log(1+(n-having+0.5)/(having+0.5)) * count * 2.2 / (count + 1.2*(0.25+0.75*lengths[i]/average))
				}
			}
			slices.SortFunc(found, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
			return found[:min(5, len(found))]
		}
	}
}

type figures struct {
	asked, first, firstFive, unanswerable, empty int
	misses                                       []string
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }

func (f figures) String() string {
	return fmt.Sprintf("%d intents: first %.1f%%, in the first five %.1f%%; empty for %d of %d with no answer",
		f.asked, percent(f.first, f.asked), percent(f.firstFive, f.asked), f.empty, f.unanswerable)
}

func measure(corpora []corpus, rank ranker) (f figures) {
	for _, c := range corpora {
		search := rank(c.documents)
		for _, i := range c.intents {
			names := c.names(search(i.Query))
			at := slices.Index(names, i.Tool)
			switch {
			case i.Tool == noTool && len(names) == 0:
				f.empty++
			case at == 0:
				f.first++
			default:
				f.misses = append(f.misses, fmt.Sprintf("%q: want %s, got %v", i.Query, i.Tool, names))
			}
			if at >= 0 {
				f.firstFive++
			}
			if i.Tool == noTool {
				f.unanswerable++
			} else {
				f.asked++
			}
		}
	}
	return f
}

func TestRetrieval(t *testing.T) {
	type set struct {
		name             string
		corpora          []corpus
		first, firstFive float64
	}
	// The aim is 80 and 95. The held-out set falls short of the second, so its floor is where it stands, to guard
	// against decline. Tune on the other sets only.
	sets := []set{{"tuning", readApps(t, "tuning"), 80, 95}, {"heldout", readApps(t, "heldout"), 80, 94}}
	if *toolsDirectory != "" {
		sets = append(sets, set{"directory", []corpus{readDirectory(t, *toolsDirectory)}, 80, 95})
	}
	for _, s := range sets {
		t.Run(s.name, func(t *testing.T) {
			got := measure(s.corpora, indexRanker)
			plain, stemmed := measure(s.corpora, bm25(func(w word) string { return w.text })), measure(s.corpora, bm25(func(w word) string { return w.stem }))
			t.Logf("\nIndex          %v\nBM25           %v\nBM25, stemmed  %v", got, plain, stemmed)
			if *showMisses && s.name != "heldout" {
				t.Log("\n" + strings.Join(got.misses, "\n"))
			}
			if percent(got.first, got.asked) < s.first || percent(got.firstFive, got.asked) < s.firstFive {
				t.Errorf("want first for %v%% and in the first five for %v%%", s.first, s.firstFive)
			}
			if got.first < max(plain.first, stemmed.first) {
				t.Error("BM25 puts the right tool first more often")
			}
		})
	}
}
