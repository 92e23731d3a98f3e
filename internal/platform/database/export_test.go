package database

import (
	"net"
	"time"
)

// Unwatched returns the connection beneath one that the pool has dialled.
func Unwatched(conn net.Conn) net.Conn { return conn.(*socket).Conn }

// Delay makes the transaction's commit seem to PostgreSQL to have been on its way for so long.
func (tx *Tx) Delay(by time.Duration) { tx.begun = tx.begun.Add(by) }
