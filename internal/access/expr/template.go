package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"remit/internal/platform/exactjson"
	"remit/internal/platform/fault"
)

// Piece is a part of a template: plain text or, if Expr is set, the source of what stood in braces.
type Piece struct {
	Text string
	Expr *Expr
}

// Split reads text that an admin wrote, in which {{ }} holds an expression.
func Split(text string) (pieces []Piece, err error) {
	for text != "" {
		plain, rest, opens := strings.Cut(text, "{{")
		if plain != "" {
			pieces = append(pieces, Piece{Text: plain})
		}
		if !opens {
			break
		}
		source, after, closes := strings.Cut(rest, "}}")
		if !closes {
			return nil, fmt.Errorf("the {{ before %s is never closed", fault.Quote(rest))
		}
		inner, err := Parse(source)
		if err != nil {
			return nil, fmt.Errorf("in {{%s}}: %w", fault.Shorten(source, 80), err)
		}
		pieces, text = append(pieces, Piece{strings.TrimSpace(source), inner}), after
	}
	return pieces, nil
}

// FillFilter turns an admin's filter into a caller's, with a literal for each template, quoted or not. So what a
// template gives is one value and never syntax, nor a wildcard. A comparison with a template that is null matches no row.
func FillFilter(source string, value func(*Expr) (exactjson.Value, error)) (string, error) {
	tokens, err := lex(source)
	if err != nil {
		return "", err
	}
	source = strings.TrimSpace(source)
	text := func(from, to int) string {
		if tokens[to].kind == tokenEnd {
			return source[tokens[from].offset:]
		}
		return strings.TrimSpace(source[tokens[from].offset:tokens[to].offset])
	}
	var words []string
	for i := 0; tokens[i].kind != tokenEnd; i++ {
		template := ""
		switch t := tokens[i]; {
		case t.kind == tokenSymbol && t.text == "{{":
			length := slices.IndexFunc(tokens[i:], func(t token) bool { return t.kind == tokenSymbol && t.text == "}}" })
			if length < 0 {
				return "", errors.New("a {{ is never closed")
			}
			template, i = text(i, i+length+1), i+length
		case t.kind >= tokenSingleQuoted && strings.Contains(t.text, "{{"):
			template = t.text
		default:
			words = append(words, text(i, i+1))
			continue
		}
		if words, err = appendFilled(words, template, value); err != nil {
			return "", err
		}
	}
	return strings.Join(words, " "), nil
}

func appendFilled(words []string, template string, value func(*Expr) (exactjson.Value, error)) ([]string, error) {
	pieces, err := Split(template)
	if err != nil {
		return nil, err
	}
	before := ""
	if len(words) > 0 {
		before = strings.ToUpper(words[len(words)-1])
	}
	pattern := before == string(opLike) || before == string(opILike)
	filled := exactjson.Text("")
	for _, piece := range pieces {
		if piece.Expr == nil {
			filled.Text += piece.Text
			continue
		}
		part, err := value(piece.Expr)
		switch {
		case err != nil:
			return nil, err
		case !part.Given():
			return appendNull(words, before), nil
		case pattern:
			filled.Text += escapeWildcards(Words(part))
		case len(pieces) == 1:
			filled = part
		default:
			filled.Text += Words(part)
		}
	}
	items := []exactjson.Value{filled}
	if filled.Kind == exactjson.Array {
		items = slices.DeleteFunc(slices.Clone(filled.Items), func(item exactjson.Value) bool { return !item.Given() })
	}
	literals := make([]string, len(items))
	for i, item := range items {
		// In quotes, a value takes the type of the column that it is compared with. Only arithmetic needs it bare.
		literals[i] = Quote(Words(item))
		if item.Kind == exactjson.Number && before != "=" && before != "!=" && filled.Kind != exactjson.Array {
			literals[i] = item.Text
		}
	}
	if before == string(opIn) {
		return append(words, "("+strings.Join(literals, ", ")+")"), nil
	}
	return append(words, strings.Join(literals, ", ")), nil
}

// appendNull keeps "= null" from meaning IS NULL: a missing value must not select every row that lacks one too.
func appendNull(words []string, before string) []string {
	switch before {
	case "=", "==", "<", "<=", ">", ">=", string(opLike), string(opILike), string(opIn):
		return append(words[:len(words)-1], "IN ()")
	case "!=", "<>":
		return append(words[:len(words)-1], "NOT IN ()")
	case "(":
		if len(words) > 1 && strings.EqualFold(words[len(words)-2], string(opIn)) {
			return words
		}
	}
	return append(words, "(0 / 0)")
}
