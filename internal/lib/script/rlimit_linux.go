//go:build !race

package script

import "syscall"

// limitData has the kernel stop what outruns checkHeap. The kernel also counts the runtime's own tables, threads'
// stacks and freed pages, hence the margin.
func limitData() error {
	const limit = 2 * MemoryLimit
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit})
}
