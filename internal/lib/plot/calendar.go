package plot

import (
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	hour  = 3600.0
	day   = 24 * hour
	month = 30.436875 * day // on average
)

// parseDate reads an ISO date or time as the clock on the wall showed it, whatever its zone.
func parseDate(label string) (time.Time, bool) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02T15:04", "2006-01", "2006"} {
		if t, err := time.Parse(layout, label); err == nil {
			_, offset := t.Zone()
			return t.UTC().Add(time.Duration(offset) * time.Second), true
		}
	}
	return time.Time{}, false
}

// calendar is an axis of dates, on which a missing period leaves a gap.
type calendar struct {
	first, last time.Time
	left, right float64
	months      int     // 12, 3 or 1 if every date starts a year, a quarter or a month; otherwise 0
	timed       bool    // some date has a time of day
	period      float64 // the least time between two groups, in seconds
}

func newCalendar(dates []time.Time, left, right float64) calendar {
	c := calendar{first: dates[0], last: dates[len(dates)-1], left: left, right: right}
	c.timed = slices.ContainsFunc(dates, func(t time.Time) bool { return t.Unix()%day != 0 })
	for _, months := range []int{1, 3, 12} {
		if !c.timed && !slices.ContainsFunc(dates, func(t time.Time) bool { return t.Day() != 1 || monthNumber(t)%months != 0 }) {
			c.months = months
		}
	}
	if len(dates) == 1 {
		c.months = 0 // one date does not tell what period it stands for
	}
	c.period = max(c.seconds(c.last), 1)
	for i := 1; i < len(dates); i++ {
		if gap := c.seconds(dates[i]) - c.seconds(dates[i-1]); gap > 0 {
			c.period = min(c.period, gap)
		}
	}
	return c
}

func monthNumber(t time.Time) int { return t.Year()*12 + int(t.Month()) - 1 }

// seconds returns the time since the first date. Among whole months, every month is as long as the next.
func (c calendar) seconds(t time.Time) float64 {
	if c.months > 0 {
		return float64(monthNumber(t)-monthNumber(c.first)) * month
	}
	return float64(t.Unix() - c.first.Unix())
}

// width returns the room that a stretch of time takes.
func (c calendar) width(seconds float64) float64 {
	return (c.right - c.left) * seconds / (c.seconds(c.last) + c.period)
}

func (c calendar) slot() float64 { return c.width(c.period) }

func (c calendar) x(t time.Time) float64 { return c.left + c.width(c.seconds(t)+c.period/2) }

// tick is a date on the axis. Its context, such as the year, is written beneath it whenever that changes.
type tick struct {
	at            time.Time
	name, context string
}

// ticks returns the closest round dates whose names have room.
func (c calendar) ticks() []tick {
	suits := func(step, room float64) bool {
		return step >= c.period && c.width(step) >= room || c.first.Equal(c.last)
	}
	if c.timed {
		for _, step := range []float64{60, 300, 900, 1800, hour, 2 * hour, 3 * hour, 6 * hour, 12 * hour} {
			if suits(step, 46) {
				return c.ticksEvery(step, "15:04", "2 Jan")
			}
		}
	}
	if c.months == 0 {
		for _, step := range []float64{math.Ceil(c.period/day) * day, 2 * day, 7 * day, 14 * day} {
			if suits(step, 52) {
				return c.ticksEvery(step, "2 Jan", "2006")
			}
		}
	}
	for _, step := range []int{1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000} {
		room := 31.0
		if step >= 12 {
			room = 40
		}
		if step%max(c.months, 1) == 0 && c.width(float64(step)*month) >= room {
			return c.ticksByMonth(step)
		}
	}
	return c.ticksByMonth(24000)
}

func (c calendar) ticksEvery(seconds float64, name, context string) []tick {
	var ticks []tick
	for at := c.first.Unix(); at <= c.last.Unix(); at += int64(seconds) {
		t := time.Unix(at, 0).UTC()
		ticks = append(ticks, tick{t, t.Format(name), t.Format(context)})
	}
	return ticks
}

func (c calendar) ticksByMonth(step int) []tick {
	var ticks []tick
	for n := monthNumber(c.first) / step * step; n <= monthNumber(c.last); n += step {
		t := time.Date(n/12, time.Month(n%12+1), 1, 0, 0, 0, 0, time.UTC)
		switch year := t.Format("2006"); {
		case t.Before(c.first):
		case step >= 12:
			ticks = append(ticks, tick{t, year, ""})
		case c.months == 3:
			ticks = append(ticks, tick{t, fmt.Sprintf("Q%d", n%12/3+1), year})
		default:
			ticks = append(ticks, tick{t, t.Format("Jan"), year})
		}
	}
	return ticks
}

func (c calendar) draw(page *canvas) {
	axis, context, free := page.y, "", 0.0
	page.y += 6 + lineHeight
	for _, t := range c.ticks() {
		page.rule(c.x(t.at), axis, c.x(t.at), axis+4, "axis")
		x := min(c.x(t.at), page.width-2-widest([]string{t.name, t.context})/2)
		page.text(x, axis+6+lineHeight/2, "middle", t.name)
		if half := textWidth(t.context) / 2; t.context != context && x-half >= free {
			page.text(x, axis+6+lineHeight*1.5, "soft middle", t.context)
			context, free, page.y = t.context, x+half+4, axis+6+2*lineHeight
		}
	}
}
