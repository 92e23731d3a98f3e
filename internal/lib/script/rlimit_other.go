//go:build !linux || race

package script

// limitData leaves memory to checkHeap. RLIMIT_DATA bounds a Go heap only on Linux, and there it would also count the
// race detector's shadow memory.
func limitData() error { return nil }
