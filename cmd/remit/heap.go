package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the least that the heap grows between two collections.
const headroom = 16 << 20

// paceCollector makes the collector run less often while the heap is small, when a cycle for every few hundred calls
// would take a tenth of the server's time. A higher GOGC would also multiply the peak of a large call.
func paceCollector() {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(max(100, int(100*headroom/max(live[0].Value.Uint64(), 4<<20))))
	runtime.AddCleanup(new([16]byte), func(struct{}) { paceCollector() }, struct{}{}) // after the next collection
}
