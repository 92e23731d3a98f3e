package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// checkPattern compiles a LIKE pattern. It must be constant, since PostgreSQL finds a bad one only on some rows.
func checkPattern(n *node) (err error) {
	subject, pattern := n.args[0], n.args[1]
	if subject.Kind != Text {
		return fmt.Errorf("%s needs text on its left, but got %s", n.op, subject.describe())
	}
	if pattern.op != opLiteral || pattern.Kind != Text {
		return fmt.Errorf("%s needs a pattern in quotes on its right, such as '%%word%%'", n.op)
	}
	text := patternText(pattern)
	pattern.value = Value{kind: Text, text: text}
	if order := subject.Order; order != nil && (order.Type == Caseless || order.Loose) {
		n.op = opILike
	}
	if n.op == opILike {
		text = strings.ToLower(text)
	}
	var source strings.Builder
	escaped := false
	for _, r := range text {
		switch {
		case !escaped && r == '%':
			source.WriteString(".*")
		case !escaped && r == '_':
			source.WriteString(".")
		case escaped || r != '\\':
			source.WriteString(regexp.QuoteMeta(string(r)))
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		return errors.New(`a pattern cannot end in \; write \\ for the character itself`)
	}
	n.pattern, err = regexp.Compile("(?s)^" + source.String() + "$")
	return err
}

// patternText keeps what a template fills in from acting as a wildcard.
func patternText(n *node) string {
	if len(n.args) == 0 && n.Const != nil {
		return escapeWildcards(n.value.String())
	} else if len(n.args) == 0 {
		return n.value.String()
	}
	var text strings.Builder
	for _, part := range n.args {
		text.WriteString(patternText(part))
	}
	return text.String()
}

func escapeWildcards(text string) string {
	return strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(text)
}

// Quote writes text as a literal.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// Holding writes the condition that an operand holds text, in any letter case.
func Holding(operand, text string) string { return like(operand, "%"+escapeWildcards(text)+"%") }

// Spelling writes the condition that an operand is text, in any letter case.
func Spelling(operand, text string) string { return like(operand, escapeWildcards(text)) }

// like leaves case alone where the pattern has none, which PostgreSQL does several times as fast.
func like(operand, pattern string) string {
	if !strings.ContainsFunc(pattern, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsLetter(r) }) {
		return operand + " LIKE " + Quote(pattern)
	}
	return operand + " ILIKE " + Quote(pattern)
}
