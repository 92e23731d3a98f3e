package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Between two collections the heap grows by as much as is live, but by at least leastGrowth. A large one grows by
// mostGrowth, or by a quarter if that is more.
const (
	leastGrowth = 16 << 20
	mostGrowth  = 32 << 20
)

// paceCollector makes the collector run less often while the heap is small, when a cycle for every few hundred calls
// would take a tenth of the server's time, and more often while a large call would otherwise take twice its size.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	size := max(live[0].Value.Uint64(), 4<<20)
	debug.SetGCPercent(max(25, int(100*min(max(size, leastGrowth), mostGrowth)/size)))
	runtime.AddCleanup(new([16]byte), func(struct{}) { paceCollector() }, struct{}{}) // after the next collection
}
