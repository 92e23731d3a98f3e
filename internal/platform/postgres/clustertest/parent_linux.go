package clustertest

import "syscall"

// endWithParent leaves no server behind a test that panics or times out.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
