package attach

import (
	"regexp"
	"slices"
	"strings"

	"remit/internal/access/catalog"
)

// trigger is one of a table's own BEFORE triggers.
type trigger struct {
	OnInsert    bool   `json:"on_insert"`
	OnUpdate    bool   `json:"on_update"`
	Conditional bool   `json:"conditional"`
	Source      string `json:"source"`
	// Argument is the first. Those that come with PostgreSQL, such as moddatetime, name in it the column that they set.
	Argument string `json:"argument"`
}

var (
	comment    = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/`)
	assignment = regexp.MustCompile(`(?is)(?:^|\b(?:begin|then|else|loop)\b)\s*new\.("[^"]+"|\w+)\s*:?=(.*)|\binto\s+(?:strict\s+)?new\.("[^"]+"|\w+)`)
	ifWord     = regexp.MustCompile(`(?i)\b(end\s+)?if\b`)
	// unsteady matches an expression that gives another value each time.
	unsteady = regexp.MustCompile(`(?i)\b(now|nextval|\w*random\w*|\w*uuid\w*|\w+_timestamp|txid_current|timeofday)\s*\(|\bcurrent_(timestamp|date|time)\b|\blocaltime`)
	constant = regexp.MustCompile(`(?i)^\(?('([^']|'')*'|-?[\d.]+|true|false|null|array\[\])\)?(::[^(]*(\([\d,]+\))?[\[\]]*)?$`)
	drawn    = regexp.MustCompile(`^(identity$|nextval\(|(\w+\.)?(gen_random_uuid|uuid_generate_v[14]\w*|uuidv[47])\(\)$)`)
)

// noteWhatTheDatabaseSets marks the columns that defaults and triggers fill. What a trigger does is read from its
// source, since running it to find out could have effects of its own. This says which columns a caller may leave
// out, and which changes are not the caller's. No mark by itself lets a value go uncompared, or an edit be undone.
func (f *Found) noteWhatTheDatabaseSets() {
	for _, a := range f.Attributes {
		a.Filled, a.Rewritten = a.Default != "", a.Generated
		a.Varies = a.Filled && !constant.MatchString(a.Default)
		a.Drawn = drawn.MatchString(a.Default)
	}
	for _, t := range f.Triggers {
		compiled := !strings.Contains(t.Source, ";")
		if a := f.Attribute(t.Argument); a != nil && (compiled || unsteady.MatchString(t.Source) && a.ShownAs() == catalog.TypeTimestamp) {
			t.sets(a, true, true)
		}
		depth := 0
		for statement := range strings.SplitSeq(comment.ReplaceAllString(t.Source, " "), ";") {
			for _, word := range ifWord.FindAllStringSubmatch(statement, -1) {
				depth++
				if word[1] != "" {
					depth -= 2
				}
			}
			f.noteAssignment(t, statement, t.Conditional || depth > 0)
		}
	}
}

func (f *Found) noteAssignment(t trigger, statement string, conditional bool) {
	match := assignment.FindStringSubmatch(statement)
	if match == nil {
		return
	}
	written, value := match[1]+match[3], strings.ToLower(match[2])
	name, quoted := strings.CutPrefix(written, `"`)
	name = strings.TrimSuffix(name, `"`)
	if !quoted {
		name = strings.ToLower(name)
	}
	a := f.Attribute(name)
	if a == nil {
		return
	}
	own := regexp.QuoteMeta(strings.ToLower(written))
	counts := regexp.MustCompile(`\b(old|new)\.` + own + `(,\s*0\))?\s*\+\s*1\b`).MatchString(value)
	// NEW.email := lower(NEW.email) tidies what a caller wrote, which is still the caller's.
	tidies := regexp.MustCompile(`\bnew\.` + own + `(\W|$)`).MatchString(value)
	varies := unsteady.MatchString(value)
	a.Counter = a.Counter || t.OnUpdate && counts
	t.sets(a, varies, counts || !tidies && (varies || !conditional))
	if tidies && !conditional && !strings.Contains(value, "coalesce") {
		a.Filled = a.Default != ""
	}
	a.Rewritten = a.Rewritten && !slices.Contains(f.Key, a.Name)
}

func (t trigger) sets(a *catalog.Attribute, varies, rewrites bool) {
	a.Filled, a.Varies = a.Filled || t.OnInsert, a.Varies || t.OnInsert && varies
	a.Rewritten = a.Rewritten || t.OnUpdate && rewrites
}
