package capability

import (
	"cmp"
	"slices"
)

const (
	// leastEvidence is what the telling terms must add up to: about one word of the same topic in a description's opening.
	leastEvidence = 0.16
	// leastShare is the part of the best score below which a match is noise.
	leastShare = 0.2
	// unasked is what a tool keeps of its relevance when its operation is not the one asked for.
	unasked = 0.3
)

// match is what a request has in common with one tool.
type match struct {
	// score weighs every term by its rarity; evidence counts only telling terms, whatever their rarity.
	score, evidence float64
	// number is positive if the request has the last word of the tool's subject in the plural, negative if singular.
	number float64
	// commanded is how surely the tool's name has the request's verb of command.
	commanded float64
}

// Search returns the positions of at most limit documents, best first, and none if nothing really matches.
// similarity is nil, or for each document its cosine to the query by an embeddings model; at another length it is ignored.
func (x *Index) Search(query string, limit int, similarity []float32) []int {
	if limit <= 0 || len(x.tools) == 0 {
		return nil
	}
	scores := x.score(x.understand(query))
	if len(similarity) == len(scores) {
		blend(scores, similarity)
	}
	least := slices.Max(scores) * leastShare
	var found []int
	for i, score := range scores {
		if score > least {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	return found[:min(limit, len(found))]
}

func (x *Index) score(r request) []float64 {
	matches, covered := x.match(r)

	// Columns that only the list tool names say as much of the delete tool beside it.
	families := make([]match, x.families)
	for i, t := range x.tools {
		f := &families[t.family]
		f.score = max(f.score, matches[i].score)
		f.evidence = max(f.evidence, matches[i].evidence)
	}

	bare := !slices.ContainsFunc(r.terms, func(t term) bool { return t.telling })
	scores := make([]float64, len(x.tools))
	listed := 0.0
	for i, t := range x.tools {
		m, family := matches[i], families[t.family]
		coverage := 0.0
		for w, share := range t.subject {
			coverage += share * covered[t.firstWord+w]
		}
		// A request such as "delete it" has only its verb to go by.
		if family.evidence < leastEvidence && (!bare || r.wanted[t.operation] < 0.7) {
			continue
		}
		relevance := (0.01 + 0.4*m.score + 0.6*family.score) * (1 + 0.7*coverage)
		if t.operation == opList {
			listed = max(listed, relevance)
		}
		scores[i] = relevance * (unasked + r.agreement(t, m, coverage))
	}

	for i, t := range x.tools {
		// A general tool is about whatever could be listed, as far as its operation is asked for.
		if wanted := r.wanted[t.operation]; t.general && wanted >= 0.5 && (listed > 0 || scores[i] > 0 || wanted >= 0.9) {
			scores[i] = max(scores[i], (max(listed, 0.5)+0.3*matches[i].score)*(unasked+r.agreement(t, matches[i], 0)))
		}
	}
	best := slices.Max(scores)
	for i, t := range x.tools {
		if slices.Contains(r.identifiers, t.name) {
			scores[i] += best + 1
		}
	}
	return scores
}

// match compares the request with every tool. It also returns how well each word of each subject was named.
func (x *Index) match(r request) ([]match, []float64) {
	matches, covered := make([]match, len(x.tools)), make([]float64, x.subjectWords)
	// A term counts once for a tool, by its best sense there.
	best := make([]match, len(x.tools))
	var touched []int
	for at, t := range r.terms {
		// A synonym says no more than the word that was used, however rare it is.
		ceiling, namedCeiling := x.rarities(t.senses[0].key)
		for _, s := range t.senses {
			rarity, namedRarity := x.rarities(s.key)
			rarity, namedRarity = min(rarity, ceiling), min(namedRarity, namedCeiling)
			for _, p := range x.postings[s.key] {
				b, tool := &best[p.tool], &x.tools[p.tool]
				if b.score == 0 {
					touched = append(touched, p.tool)
				}
				worth := p.strength * rarity
				if p.to > 0 {
					worth = inName * namedRarity
				}
				b.score = max(b.score, t.weight*s.weight*worth)
				if t.telling {
					b.evidence = max(b.evidence, min(1, t.weight)*s.weight*p.strength)
				}
				if at == r.verb && p.strength == inName {
					matches[p.tool].commanded = max(matches[p.tool].commanded, s.weight)
				}
				for w := p.from; w < p.to; w++ {
					covered[tool.firstWord+w] = max(covered[tool.firstWord+w], s.weight*min(1, 0.45+t.weight))
				}
				if m, sure := &matches[p.tool], t.weight*s.weight; p.to > 0 && p.to == len(tool.subject) && sure > max(m.number, -m.number) {
					m.number = -sure
					if t.plural {
						m.number = sure
					}
				}
			}
		}
		for _, i := range touched {
			matches[i].score += best[i].score
			matches[i].evidence += best[i].evidence
			best[i] = match{}
		}
		touched = touched[:0]
	}
	return matches, covered
}

// agreement says, from 0 to about 1, how well a tool's operation suits the request.
func (r request) agreement(t tool, m match, coverage float64) float64 {
	agreement := r.asksFor(t.operation, m.number)
	// The operation chooses within a family. Outside one it says less, and less still where it is a guess.
	clarity := slices.Max(r.wanted[opCreate:])
	if t.guessed {
		// Its verb is part of its subject, so it agrees as far as that is named.
		neutral := 0.85 - 0.35*clarity
		return max(agreement, neutral+(1-neutral)*coverage*coverage, 1.3*m.commanded)
	}
	if t.alone && !t.general {
		return max(agreement, 0.55-0.35*clarity, m.commanded)
	}
	return agreement
}

// asksFor says how far the request asks for the operation rather than another. number is as in a match.
func (r request) asksFor(op operation, number float64) float64 {
	// With no verb at all, a request is most likely one to read.
	const unsaid = 0.4
	strongest := max(slices.Max(r.wanted[:]), unsaid)
	if op.reads() {
		reading := max(r.wanted[opList], r.wanted[opGet], unsaid, 0.7*r.wanted[opAggregate]) / strongest
		many := r.wanted[opList] - 0.7*r.wanted[opGet] + r.wanted[opAggregate]
		switch {
		case number > 0:
			many += 0.8
		case number < 0:
			many -= 0.35
		default:
			many += 0.1
		}
		if op == opGet {
			many = -many
		}
		return reading * reading * (0.85 + 0.15*max(-1, min(1, 2*many)))
	}
	asked := r.wanted[op] / strongest
	if op.special() {
		// "Show the total" and "make a chart" ask for the total and the chart.
		asked = r.wanted[op] / max(slices.Max(r.wanted[opAggregate:]), r.wanted[opUpdate], r.wanted[opDelete], 0.7)
		if op == opAggregate {
			asked *= 1 - 0.3*r.wanted[opChart]
		}
		return 1.1 * asked * asked
	}
	return asked * asked
}
