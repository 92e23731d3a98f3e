package convoy

import "time"

const (
	// perTrip is how many callers must come back in the time that a trip takes, to be worth waiting for.
	perTrip = 5
	// longestWait is the most that a trip is ever put off for callers who have not come yet.
	longestWait = 5 * time.Millisecond
	// mostDoubt is the most trips in a row that leave without waiting, because waits have been in vain.
	mostDoubt = 127
)

// crowd guesses how many callers a line's next trip should wait for. Busy callers come back as soon as they are answered,
// and one full trip serves them faster than two half-empty ones do. Others do not, and the line soon stops waiting for them.
type crowd struct {
	// callers were on the last trip or waiting for it, and are expected until a certain time.
	callers int
	until   time.Time
	// doubt doubles with each wait in vain, and halves with any other. skips counts down the trips that do not wait.
	doubt, skips int
}

// served notes a trip that has ended.
func (c *crowd) served(answered, waiting int, departed, now time.Time) {
	wait := now.Sub(departed) * time.Duration(answered) / perTrip
	c.callers, c.until = min(answered+waiting, most), now.Add(min(wait, longestWait))
}

// expect says how many callers the trip that is boarding should wait for, and for how long at most.
func (c *crowd) expect(now time.Time) (callers int, wait time.Duration) {
	if c.skips > 0 {
		c.skips--
		return 0, 0
	} else if !now.Before(c.until) {
		return 0, 0
	}
	return c.callers, c.until.Sub(now)
}

// waited notes how many had come when a wait ended.
func (c *crowd) waited(callers int, now time.Time) {
	if callers >= c.callers && now.Before(c.until) {
		c.doubt /= 2
	} else {
		c.skips, c.doubt = c.doubt, min(2*c.doubt+1, mostDoubt)
	}
}
