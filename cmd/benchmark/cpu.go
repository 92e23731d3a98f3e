package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// tick is the unit in which Linux tells programs of CPU time.
const tick = 10 * time.Millisecond

// usage is CPU time, by who spent it.
type usage struct{ server, database, client time.Duration }

// perCall spreads what has been spent since before over some calls.
func (u usage) perCall(before usage, calls int64) usage {
	n := time.Duration(calls)
	return usage{(u.server - before.server) / n, (u.database - before.database) / n, (u.client - before.client) / n}
}

// usage returns what a server, PostgreSQL and this program have spent so far.
func (r *rig) usage(s *server) (u usage, err error) {
	pidFile, err := os.ReadFile(filepath.Join(r.folder, "postgres", "postmaster.pid"))
	if err != nil {
		return u, err
	}
	postmaster, _, _ := strings.Cut(string(pidFile), "\n")
	stats, err := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		p, exists := readProcess(path)
		switch {
		case !exists:
		case p.id == strconv.Itoa(s.pid):
			u.server = p.own
		case p.id == strconv.Itoa(os.Getpid()):
			u.client = p.own
		case p.id == postmaster || p.parent == postmaster:
			u.database += p.own + p.endedChildren
		}
	}
	return u, err
}

type process struct {
	id, parent         string
	own, endedChildren time.Duration
}

// readProcess reads a stat file, whose fields proc(5) numbers from 1. The second is a name, which may hold anything.
func readProcess(path string) (p process, exists bool) {
	text, err := os.ReadFile(path)
	if err != nil {
		return p, false
	}
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	ticks := func(number int) time.Duration {
		n, _ := strconv.Atoi(fields[number-3]) // the kernel wrote it
		return time.Duration(n) * tick
	}
	return process{filepath.Base(filepath.Dir(path)), fields[4-3], ticks(14) + ticks(15), ticks(16) + ticks(17)}, true
}

// cpuRow gives the median CPU time of a call, as cells of a table.
func (m measures) cpuRow() string {
	part := func(of func(usage) time.Duration) int64 {
		times := make([]time.Duration, len(m))
		for i, round := range m {
			times[i] = of(round.cpu)
		}
		return median(times).Microseconds()
	}
	server, database, client := part(func(u usage) time.Duration { return u.server }), part(func(u usage) time.Duration { return u.database }), part(func(u usage) time.Duration { return u.client })
	return fmt.Sprintf("%d | %d | %d | %d", server, database, client, server+database+client)
}
