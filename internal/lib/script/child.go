package script

import (
	"encoding/gob"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"remit/internal/platform/child"
)

const (
	role = "script"
	// outOfMemory is what the Go runtime prints when it is refused memory, and what a child prints at MemoryLimit.
	outOfMemory = "out of memory"

	bloatedAt   = MemoryLimit / 4
	watchPeriod = 2 * time.Millisecond

	heapInUse    = "/memory/classes/heap/objects:bytes"
	memoryMapped = "/memory/classes/total:bytes"
)

// ServeIfChild runs scripts and never returns, if a Pool started this process. Call it first in main, and in the
// TestMain of any package whose tests use a Pool.
func ServeIfChild() {
	if !child.Become(role) {
		return
	}
	runtime.GOMAXPROCS(2) // the script, and what watches it
	debug.SetMemoryLimit(MemoryLimit * 3 / 4)
	debug.SetMaxStack(MemoryLimit / 2)
	if err := limitData(); err != nil {
		die(err.Error())
	}

	inbox := make(chan toChild)
	go readParent(inbox)
	out := gob.NewEncoder(os.Stdout)
	send := func(message toParent) {
		if err := out.Encode(message); err != nil {
			die(err.Error())
		}
	}
	ask := func(q question) answer {
		send(toParent{Question: &q})
		return (<-inbox).Answer
	}
	watch := time.NewTicker(watchPeriod)
	go func() {
		for range watch.C {
			checkHeap()
		}
	}()
	for {
		watch.Stop()
		next := &run{job: (<-inbox).Job, parent: ask}
		watch.Reset(watchPeriod)
		end := next.execute()
		checkHeap()
		end.Bloated = measure(memoryMapped) > bloatedAt
		send(toParent{Outcome: &end})
	}
}

// readParent reads even while a script runs, so the child ends as soon as its parent does, however that ends.
func readParent(inbox chan<- toChild) {
	in := gob.NewDecoder(os.Stdin)
	for {
		var message toChild
		if err := in.Decode(&message); err != nil {
			die(err.Error())
		}
		inbox <- message
	}
}

func checkHeap() {
	if measure(heapInUse) > MemoryLimit {
		die(outOfMemory)
	}
}

func measure(name string) uint64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}

func die(reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(1)
}
