package catalog

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"remit/internal/platform/fault"
)

const day = 24 * time.Hour

// units are the lengths of time that a rate or a budget may be per.
var units = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 30 * day,
}

// ParseSpan reads a positive length of time: "90d", or anything that time.ParseDuration takes.
func ParseSpan(text string) (time.Duration, error) {
	span, err := time.ParseDuration(text)
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		var days int64
		days, err = strconv.ParseInt(count, 10, 16)
		span = time.Duration(days) * day
	}
	if err != nil || span <= 0 {
		return 0, fmt.Errorf("%s is not a length of time such as 30m, 48h or 7d", fault.Quote(text))
	}
	return span, nil
}

// ParseZone reads the name of a time zone. No name is UTC. Local is refused, since it would differ between nodes.
func ParseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, fmt.Errorf("%s is not a time zone such as Europe/Berlin or UTC", fault.Quote(name))
	}
	return zone, nil
}

// Rate is so many in each period.
type Rate struct {
	Count  int
	Unit   string
	Period time.Duration
}

func (r Rate) String() string { return fmt.Sprintf("%d/%s", r.Count, r.Unit) }

func parseRate(text, usualUnit string) (Rate, error) {
	digits, unit, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(text), " ", ""), "/")
	rate := Rate{Unit: cmp.Or(unit, usualUnit)}
	rate.Period = units[rate.Unit]
	if rate.Count, _ = strconv.Atoi(digits); rate.Count < 1 || rate.Period == 0 {
		return rate, fmt.Errorf("%s is not a rate such as 3/week; the periods are second, minute, hour, day, week and month", fault.Quote(text))
	}
	return rate, nil
}
