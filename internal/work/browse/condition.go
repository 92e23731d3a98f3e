package browse

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"remit/internal/access/catalog"
	"remit/internal/access/expr"
	"remit/internal/access/policy"
	"remit/internal/lib/sheet"
)

// Condition is one line of the filter builder, as it was typed.
type Condition struct {
	Column string
	Test   Test
	Value  string
}

// Test is how a Condition compares, in the words of its form.
type Test string

const (
	Is       Test = "is"
	IsNot    Test = "is not"
	Contains Test = "contains"
	Above    Test = "is above or after"
	AtLeast  Test = "is at least"
	Below    Test = "is below or before"
	AtMost   Test = "is at most"
	Empty    Test = "is empty"
	Filled   Test = "is not empty"
)

// Tests lists them all.
func Tests() []Test { return []Test{Is, IsNot, Contains, Above, AtLeast, Below, AtMost, Empty, Filled} }

// filter spells the condition as a filter. An error comes with the part at fault: column, test or value.
func (c Condition) filter(view *policy.View, zone *time.Location) (filter, part string, err error) {
	column, err := view.Column(c.Column)
	if err != nil {
		return "", "column", err
	}
	name, is, text := operand(nil, column), column.Type.Is(), strings.TrimSpace(c.Value)
	ordered := slices.Contains([]Test{Above, AtLeast, Below, AtMost}, c.Test)
	switch {
	case !slices.Contains(Tests(), c.Test):
		return "", "test", errors.New("is not one of the choices")
	case c.Test == Empty && is.Prose:
		return name + " IS NULL OR " + name + " = ''", "", nil
	case c.Test == Empty:
		return name + " IS NULL", "", nil
	case c.Test == Filled, c.Test == IsNot:
		c.Test = map[Test]Test{Filled: Empty, IsNot: Is}[c.Test]
		filter, part, err = c.filter(view, zone)
		return "NOT (" + filter + ")", part, err
	case is.Document, ordered && (is.Link || is.Kind == expr.Bool), c.Test == Contains && !is.Searched && column.Type != catalog.TypeReference:
		return "", "test", fmt.Errorf("does not go with a column of the type %s", column.Type)
	case text == "":
		return "", "value", errors.New("is needed")
	case column.Type == catalog.TypeReference:
		filter, err = c.referring(view, column, search{text, zone})
	case c.Test == Contains:
		filter = expr.Holding(name, text)
	default:
		filter, err = c.comparing(name, column, text, zone)
	}
	return filter, "value", err
}

// referring goes by the name of the row referred to, in any letter case, or by its uid.
func (c Condition) referring(view *policy.View, column *catalog.Column, s search) (string, error) {
	if uid, err := column.Parse(s.text); err == nil {
		return operand(nil, column) + " = " + expr.Quote(uid), nil
	} else if !slices.Contains(view.Followable(), column) {
		return "", err
	}
	if naming := nameColumns(view.Target(column)); c.Test == Is && len(naming) == 1 {
		if naming[0].Type.Is().Prose {
			return expr.Spelling(operand(column, naming[0]), s.text), nil
		}
		return c.comparing(operand(column, naming[0]), naming[0], s.text, s.zone)
	}
	return s.joined(view, column), nil
}

func (c Condition) comparing(name string, column *catalog.Column, text string, zone *time.Location) (string, error) {
	// A day stands for all its times, and a month for its days.
	if all := periods(text, column, zone); column.Type.Is().Dated && len(all) == 1 {
		p := all[0]
		return map[Test]string{Is: p.holds(name), Above: name + " >= " + p.to, AtLeast: name + " >= " + p.from, Below: name + " < " + p.from, AtMost: name + " < " + p.to}[c.Test], nil
	}
	cell, err := &text, error(nil)
	if !column.Type.Is().Prose {
		cell, err = sheet.Typed(text, column, zone)
	}
	if err == nil && cell == nil {
		err = fmt.Errorf("is no value; choose %q", Empty)
	}
	if err != nil {
		return "", err
	}
	return name + map[Test]string{Is: " = ", Above: " > ", AtLeast: " >= ", Below: " < ", AtMost: " <= "}[c.Test] + literal(column, *cell), nil
}
