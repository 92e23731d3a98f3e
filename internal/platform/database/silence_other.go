//go:build !linux

package database

import "syscall"

func limitRetransmission(string, string, syscall.RawConn) error { return nil }
