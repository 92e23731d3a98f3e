package script

import (
	"errors"
	"fmt"

	"github.com/shopspring/decimal"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"remit/internal/access/catalog"
)

const (
	// quotientPlaces is how many places a quotient has beyond those of its dividend before it is rounded.
	quotientPlaces = 28
	// maxPlaces stops repeated multiplication long before the exponent could overflow.
	maxPlaces = 1000
)

// number is the script's decimal. It keeps its places, so 1.50 prints as 1.50.
type number struct{ exact decimal.Decimal }

func parseNumber(text string) (number, error) {
	canonical, err := (&catalog.Column{Type: catalog.TypeDecimal}).Parse(text)
	if err != nil {
		return number{}, fmt.Errorf("a decimal %w", err)
	}
	exact, err := decimal.NewFromString(canonical)
	return number{exact}, err
}

// asDecimal reads an int or a decimal.
func asDecimal(value starlark.Value) (decimal.Decimal, bool) {
	switch value := value.(type) {
	case number:
		return value.exact, true
	case starlark.Int:
		return decimal.NewFromBigInt(value.BigInt(), 0), true
	}
	return decimal.Decimal{}, false
}

func places(exact decimal.Decimal) int32 { return max(0, -exact.Exponent()) }

func (n number) String() string       { return n.exact.StringFixed(places(n.exact)) }
func (n number) Type() string         { return "decimal" }
func (n number) Freeze()              {}
func (n number) Truth() starlark.Bool { return starlark.Bool(!n.exact.IsZero()) }

// Hash refuses, because a dict would hold the keys 5 and 5.0 apart.
func (n number) Hash() (uint32, error) {
	return 0, errors.New("a decimal cannot be a key of a dict or a member of a set: use int(x) or str(round(x, 2))")
}

func (n number) Unary(op syntax.Token) (starlark.Value, error) {
	switch op {
	case syntax.MINUS:
		return number{n.exact.Neg()}, nil
	case syntax.PLUS:
		return n, nil
	}
	return nil, nil
}

func (n number) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	x := n.exact
	y, ok := asDecimal(other)
	if !ok {
		return nil, nil
	}
	if side == starlark.Right {
		x, y = y, x
	}
	var result decimal.Decimal
	switch op {
	case syntax.PLUS:
		result = x.Add(y)
	case syntax.MINUS:
		result = x.Sub(y)
	case syntax.STAR:
		result = x.Mul(y)
	case syntax.SLASH, syntax.SLASHSLASH, syntax.PERCENT:
		if y.IsZero() {
			return nil, errors.New("division by zero")
		}
		result = divide(op, x, y)
	default:
		return nil, nil
	}
	if places(result) > maxPlaces {
		return nil, fmt.Errorf("a decimal may have at most %d places: round it", maxPlaces)
	}
	return number{result}, nil
}

// divide follows Starlark's ints for // and %, which round towards minus infinity.
func divide(op syntax.Token, x, y decimal.Decimal) decimal.Decimal {
	if op == syntax.SLASH {
		quotient := x.DivRound(y, places(x)+quotientPlaces)
		shortest := places(x)
		for !quotient.Round(shortest).Equal(quotient) {
			shortest++
		}
		return quotient.Round(shortest)
	}
	quotient, remainder := x.QuoRem(y, 0)
	if remainder.Sign()*y.Sign() < 0 {
		quotient, remainder = quotient.Sub(decimal.NewFromInt(1)), remainder.Add(y)
	}
	if op == syntax.PERCENT {
		return remainder
	}
	return quotient
}
