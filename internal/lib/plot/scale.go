package plot

import "github.com/shopspring/decimal"

// scale is an axis of values, from one round number to another.
type scale struct {
	low, high, step decimal.Decimal
}

// scaleFromZero covers the values and zero, as bars and areas must.
func scaleFromZero(values []decimal.Decimal) scale {
	return newScale(decimal.Min(decimal.Zero, values...), decimal.Max(decimal.Zero, values...))
}

// scaleToFit leaves zero out where it would flatten a line, unless the ticks would then need too many digits.
func scaleToFit(values []decimal.Decimal) scale {
	low, high := decimal.Min(values[0], values...), decimal.Max(values[0], values...)
	if far := decimal.Max(low.Abs(), high.Abs()); !far.IsZero() {
		if spread := ratio(high.Sub(low), far); spread > 1e-6 && spread < 0.3 {
			return newScale(low, high)
		}
	}
	return scaleFromZero(values)
}

func newScale(low, high decimal.Decimal) scale {
	if low.Equal(high) {
		high = low.Add(decimal.NewFromInt(1))
	}
	const maxSteps = 6
	span := high.Sub(low)
	power := magnitude(span) - 1
	if power == -1 && low.IsInteger() && high.IsInteger() {
		power = 0 // counts get no ticks between whole numbers
	}
	var step decimal.Decimal
	for _, round := range []int64{1, 2, 5, 10, 20} {
		if step = decimal.New(round, power); ratio(span, step) <= maxSteps {
			break
		}
	}
	return scale{low: floorTo(low, step), high: floorTo(high.Neg(), step).Neg(), step: step}
}

func floorTo(value, step decimal.Decimal) decimal.Decimal {
	steps, rest := value.QuoRem(step, 0)
	if rest.IsNegative() {
		steps = steps.Sub(decimal.NewFromInt(1))
	}
	return steps.Mul(step)
}

// at returns a value's place on the axis, from 0 to 1.
func (s scale) at(value decimal.Decimal) float64 { return ratio(value.Sub(s.low), s.high.Sub(s.low)) }

func (s scale) ticks() []decimal.Decimal {
	var ticks []decimal.Decimal
	for tick := s.low; tick.LessThanOrEqual(s.high); tick = tick.Add(s.step) {
		ticks = append(ticks, tick)
	}
	return ticks
}

// label writes a tick exactly, in the same unit as its neighbours.
func (s scale) label(tick decimal.Decimal) string {
	power := magnitude(decimal.Max(s.low.Abs(), s.high.Abs()))
	if power >= 0 && power <= maxPlain && (power < 4 || magnitude(s.step) < power/3*3-2) {
		power = 0
	}
	return inUnits(tick, power)
}
