package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"
)

// maxTimes is how many times of day a schedule's words list.
const maxTimes = 4

// Schedule says a cron line in words, such as "weekdays at 09:00". They come from the scheduler's own reading of the
// line, so they cannot differ from what it does. A line that it cannot read stays as it is.
func Schedule(line string) string {
	parsed, _ := cron.ParseStandard(strings.TrimSpace(line))
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return line
	}
	days := scheduleDays(members(spec.Dom, 1, 31), members(spec.Dow, 0, 6), members(spec.Month, 1, 12))
	times := scheduleTimes(members(spec.Hour, 0, 23), members(spec.Minute, 0, 59))
	switch {
	case strings.HasPrefix(times, "at "):
		return days + " " + times
	case days == everyDay:
		return times
	}
	return days + ", " + times
}

func members(set uint64, first, last int) (numbers []int) {
	for n := first; n <= last; n++ {
		if set&(1<<n) != 0 {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

const everyDay = "every day"

func scheduleDays(dates, weekdays, months []int) string {
	weekday := func(n int) string { return time.Weekday(n).String() }
	days := spans(weekdays, func(n int) string { return weekday(n) + "s" })
	switch {
	case len(weekdays) == 7:
		days = everyDay
	case slices.Equal(weekdays, []int{1, 2, 3, 4, 5}):
		days = "weekdays"
	case slices.Equal(weekdays, []int{0, 6}):
		days = "weekends"
	}
	inMonths := spans(months, func(n int) string { return time.Month(n).String() })
	switch {
	case len(dates) == 31 && len(months) == 12:
		return days
	case len(dates) == 31:
		return days + " in " + inMonths
	case len(months) == 12:
		inMonths = "each month"
	}
	onDates := "the " + spans(dates, ordinal) + " of " + inMonths
	if days == everyDay {
		return onDates
	}
	return days + " that fall on " + onDates
}

func scheduleTimes(hours, minutes []int) string {
	clock := func(hour, minute int) string { return fmt.Sprintf("%02d:%02d", hour, minute) }
	if len(hours)*len(minutes) <= maxTimes {
		var times []string
		for _, hour := range hours {
			for _, minute := range minutes {
				times = append(times, clock(hour, minute))
			}
		}
		return "at " + And(times)
	}
	each := "every hour at " + spans(minutes, func(n int) string { return fmt.Sprintf(":%02d", n) })
	switch step := stride(minutes, 60); {
	case step == 1:
		each = "every minute"
	case step == 60:
		each = "every hour"
	case step > 0:
		each = fmt.Sprintf("every %d minutes", step)
	}
	first, last := hours[0], hours[len(hours)-1]
	switch {
	case len(hours) == 24:
		return each
	case last-first+1 == len(hours):
		return each + " from " + clock(first, minutes[0]) + " to " + clock(last, minutes[len(minutes)-1])
	case len(minutes) == 1 && stride(hours, 24) > 0:
		return fmt.Sprintf("every %d hours from %s", stride(hours, 24), clock(0, minutes[0]))
	}
	return each + " in the hours " + spans(hours, strconv.Itoa)
}

// stride is the step by which numbers go evenly round a dial from zero, or 0 if they do not.
func stride(numbers []int, dial int) int {
	for i, n := range numbers {
		if n*len(numbers) != i*dial {
			return 0
		}
	}
	return dial / len(numbers)
}

// spans names numbers in order, with three or more in a row as one span.
func spans(numbers []int, name func(int) string) string {
	var parts []string
	for i := 0; i < len(numbers); i++ {
		end := i
		for end+1 < len(numbers) && numbers[end+1] == numbers[end]+1 {
			end++
		}
		if end-i < 2 {
			parts = append(parts, name(numbers[i]))
			continue
		}
		parts, i = append(parts, name(numbers[i])+" to "+name(numbers[end])), end
	}
	return And(parts)
}

func ordinal(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n/10 != 1 {
		return strconv.Itoa(n) + []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + "th"
}
