package expr

import (
	"slices"
	"strconv"
	"strings"
)

// Respelling changes the names in an expression, and leaves every other byte as it was written. A function that is
// nil changes nothing, and nothing changes in a source that cannot be read.
type Respelling struct {
	// Path respells a path. With Filled set, it is only for those outside {{ }}.
	Path func(path []string) []string
	// Filled respells a path inside {{ }}.
	Filled func(path []string) []string
	// Text respells quoted text that is compared with the path subject.
	Text func(subject []string, text string) string
}

// Expression respells an admin's expression, in which {{ }} counts inside quotes too.
func (r Respelling) Expression(source string) string { return r.respell(source, true) }

// Filter respells a caller's expression, in which whatever is in quotes is text.
func (r Respelling) Filter(source string) string { return r.respell(source, false) }

// Template respells what stands in the braces of a text.
func (r Respelling) Template(text string) string {
	var out strings.Builder
	for {
		plain, rest, _ := strings.Cut(text, "{{")
		source, after, closes := strings.Cut(rest, "}}")
		if !closes {
			return out.String() + text
		}
		out.WriteString(plain + "{{" + r.inBraces().Filter(source) + "}}")
		text = after
	}
}

func (r Respelling) inBraces() Respelling {
	if r.Filled != nil {
		return Respelling{Path: r.Filled}
	}
	return r
}

func (r Respelling) respell(source string, templates bool) string {
	tokens, err := lex(source)
	if err != nil {
		return source
	}
	// The tokens are read in place of a tree, since a playbook's filter has none until its templates are filled.
	trimmed, operands := strings.TrimSpace(source), operandsOf(tokens)
	start := strings.Index(source, trimmed)
	var out strings.Builder
	done := 0
	for _, o := range operands {
		in := r
		if o.filled {
			in = r.inBraces()
		}
		if spelled := in.spell(o, templates); spelled != "" {
			at := start + o.offset
			out.WriteString(source[done:at] + spelled)
			done = at + len(tokenPattern.FindString(source[at:]))
		}
	}
	return out.String() + source[done:]
}

// spell returns what to write in place of an operand, or nothing if it stays.
func (r Respelling) spell(o operand, templates bool) string {
	if o.path == nil {
		text := o.text
		if templates && strings.Contains(text, "{{") {
			text = r.Template(text)
		} else if r.Text != nil && *o.subject != nil {
			text = r.Text(*o.subject, text)
		}
		if text == o.text {
			return ""
		}
		return o.quoted(text)
	}
	if r.Path == nil {
		return ""
	}
	path := r.Path(slices.Clone(o.path))
	if slices.Equal(path, o.path) {
		return ""
	}
	if path[0] == Changed {
		path = path[1:]
	}
	name := path[0]
	for _, key := range path[1:] {
		if _, err := strconv.Atoi(key); err == nil || key == "*" {
			name += "[" + key + "]"
		} else {
			name += "." + key
		}
	}
	if o.kind == tokenWord && (isConstant(name) || strings.EqualFold(name, string(opNot))) {
		o.kind = tokenBackticked
	}
	return o.quoted(name)
}

// operand is a token that is a path, or else quoted text.
type operand struct {
	token
	path []string
	// filled means that it stands in braces. subject is the first path of its comparison, if that has one.
	filled  bool
	subject *[]string
}

func (t token) quoted(text string) string {
	quote := map[tokenKind]string{tokenBackticked: "`", tokenSingleQuoted: "'", tokenDoubleQuoted: `"`}[t.kind]
	return quote + strings.ReplaceAll(text, quote, quote+quote) + quote
}

func (t token) is(words ...string) bool {
	return (t.kind == tokenSymbol || t.kind == tokenWord) && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, t.text) })
}

func isConstant(word string) bool {
	return token{kind: tokenWord, text: word}.is("null", "true", "false", "now", "today")
}

// operandsOf tells names from keywords and text by their place, as the parser does.
func operandsOf(tokens []token) (operands []operand) {
	// wanted means that an operand comes next, and first that it starts a comparison.
	wanted, first, filled, between, subject := true, true, false, false, new([]string)
	for i := 0; tokens[i].kind != tokenEnd; i++ {
		t := tokens[i]
		switch {
		case t.kind == tokenSymbol:
			first = t.text == "(" && (i == 0 || !tokens[i-1].is("IN"))
			wanted, filled = !t.is(")", "}}"), t.text == "{{" || filled && t.text != "}}"
		case t.is("NOT"), t.is(string(opRound)) && tokens[i+1].is("("):
		case !wanted:
			wanted, first = true, t.is("OR") || t.is("AND") && !between
			if between = t.is("BETWEEN"); first {
				subject = new([]string)
			}
		default:
			o := operand{token: t, filled: filled, subject: subject}
			switch {
			case t.text == "changed" && tokens[i+1].is("(") && tokens[i+2].kind > tokenSymbol:
				i += 2
				o.token, o.path = tokens[i], []string{Changed, tokens[i].text}
			case t.kind == tokenWord && !isConstant(t.text), t.kind == tokenBackticked, t.kind == tokenDoubleQuoted && first:
				o.path = strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(t.text), ".")
			}
			if *subject == nil {
				*subject = o.path
			}
			if o.path != nil || t.kind >= tokenSingleQuoted {
				operands = append(operands, o)
			}
			wanted, first = false, false
		}
	}
	return operands
}

// Requires returns the text that a condition needs the name to equal, whatever else holds.
func (e *Expr) Requires(name string) (text string, found bool) {
	n := e.root
	if n.op == "=" && slices.Equal(n.args[0].path, []string{name}) && n.args[1].value.kind == Text {
		return n.args[1].value.text, true
	}
	for i := 0; n.op == opAnd && i < len(n.args) && !found; i++ {
		text, found = (&Expr{n.args[i]}).Requires(name)
	}
	return text, found
}

// Alternatives splits a condition at each OR that stands in no brackets.
func Alternatives(source string) (parts []string) {
	source = strings.TrimSpace(source)
	tokens, _ := lex(source) // what cannot be read is one part
	depth, from := 0, 0
	for _, t := range tokens {
		switch {
		case t.is("("):
			depth++
		case t.is(")"):
			depth--
		case t.is("OR") && depth == 0:
			parts, from = append(parts, strings.TrimSpace(source[from:t.offset])), t.offset+len(t.text)
		}
	}
	return append(parts, strings.TrimSpace(source[from:]))
}
