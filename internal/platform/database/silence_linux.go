package database

import (
	"cmp"
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission covers a connection with data under way, on which no probe is sent.
func limitRetransmission(network, _ string, conn syscall.RawConn) (err error) {
	if network == "unix" {
		return nil
	}
	failed := conn.Control(func(socket uintptr) {
		err = unix.SetsockoptInt(int(socket), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(maxSilence.Milliseconds()))
	})
	return cmp.Or(failed, err)
}
