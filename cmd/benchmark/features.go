package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// featureRounds is how often each feature is timed. A quick read goes on for featureTime. The median counts.
const (
	featureRounds = 3
	featureTime   = 200 * time.Millisecond
)

// timing is how long one feature took in one installation, round by round, and plain SQL for the same.
type timing struct {
	name, through string
	size          int
	remit, plain  []time.Duration
}

// timeFeatures times each feature at its usual size, and in another installation at ten times that.
func (r *rig) timeFeatures(ctx context.Context) error {
	var sizes [][]*timing
	for _, scale := range []int{1, 10} {
		s, err := r.newSite(ctx, scale)
		if err != nil {
			return err
		}
		for _, group := range []func(){s.lists, s.analyses, s.rowPages, s.manyRows, s.approvals, s.files, s.changes, s.history} {
			if group(); s.err != nil {
				return s.err
			}
		}
		s.remit.stop()
		sizes = append(sizes, s.timings)
	}
	table := "| Feature | Through | Usual size | Time | SQL | Time at ten times | SQL | Growth |\n|---|---|---|---|---|---|---|---|\n"
	for i, usual := range sizes[0] {
		large := sizes[1][i]
		table += fmt.Sprintf("| %s | %s | %s | %s | %s | %s | %s | %.1f |\n", usual.name, usual.through, thousands(usual.size),
			usually(usual.remit), usually(usual.plain), usually(large.remit), usually(large.plain), median(large.remit).Seconds()/median(usual.remit).Seconds())
	}
	fmt.Println(table)
	return nil
}

func usually(times []time.Duration) string {
	switch {
	case len(times) == 0:
		return ""
	case median(times) < 10*time.Millisecond:
		return milliseconds(median(times))
	}
	return thousands(int(median(times).Milliseconds())) + " ms"
}

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// time runs one round of a feature. Its name says what its size counts. What it answers must hold want.
func (s *site) time(name, through string, size int, want string, run func() string) (answer string) {
	i := slices.IndexFunc(s.timings, func(t *timing) bool { return t.name == name })
	if i < 0 {
		progress("%s, %s", name, thousands(size))
		i, s.timings = len(s.timings), append(s.timings, &timing{name: name, through: through, size: size})
	}
	s.last = s.timings[i]
	began := time.Now()
	answer = run()
	s.last.remit = append(s.last.remit, time.Since(began))
	if s.err == nil && !strings.Contains(answer, want) {
		s.err = fmt.Errorf("%s: %s is not in %.1000s", name, want, answer)
	}
	return answer
}

// beside times plain SQL that does what the last feature does, and rolls it back.
func (s *site) beside(sql string) {
	if sql == "" {
		return
	}
	s.exec("BEGIN")
	began := time.Now()
	s.exec(sql)
	s.last.plain = append(s.last.plain, time.Since(began))
	s.exec("ROLLBACK")
}

// repeat times all the rounds of a feature that leaves the rows as they are.
func (s *site) repeat(name, through string, size int, want, sql string, run func() string) {
	for round, began := 0, time.Now(); round < featureRounds || s.err == nil && time.Since(began) < featureTime; round++ {
		s.time(name, through, size, want, run)
		s.beside(sql)
	}
}
