package database

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"remit/internal/platform/fault"
)

var (
	errDiskFull = &fault.Error{Code: fault.Unavailable, Message: "The database's disk is full. Nothing was written; an operator must make room."}
	errReadOnly = &fault.Error{Code: fault.Unavailable, Message: "The database takes no writes: it is a standby, or was made read-only, as some hosts do when its disk is full."}
)

// walSegment is the least room with which PostgreSQL can go on writing its log.
const walSegment = 16 << 20

// disk tells whether a PostgreSQL that takes no connections has stopped for want of room, as it does when its log has none.
type disk struct {
	host string
	// complained is when PostgreSQL last said that its disk is full, if that was shortly before now or before it stopped.
	complained atomic.Pointer[time.Time]
	stopped    atomic.Bool
}

func (d *disk) note(err *pgconn.PgError) {
	if err.Code == diskFull {
		d.complained.Store(new(time.Now()))
	}
}

// blame is told how each attempt to reach PostgreSQL ended.
func (d *disk) blame(failure error) {
	at := d.complained.Load()
	if failure == nil && at != nil && time.Since(*at) > time.Minute {
		d.complained.CompareAndSwap(at, nil)
	}
	d.stopped.Store(failure != nil && (at != nil || d.fullHere()))
}

// fullHere looks at the disk of the socket's folder, which is that of the embedded database.
func (d *disk) fullHere() bool {
	var stat syscall.Statfs_t
	return filepath.IsAbs(d.host) && syscall.Statfs(d.host, &stat) == nil && stat.Bavail < walSegment/uint64(stat.Bsize)
}

// Ready reports why the database could not take a write now, or nil.
func (db *DB) Ready(ctx context.Context) error {
	// A small write can fit in pages that exist already. A list that spills to a file needs new ones, and leaves nothing.
	results, err := func() ([]*pgconn.Result, error) {
		conn, err := db.Pool.Acquire(ctx)
		if err != nil {
			return nil, err
		}
		defer conn.Release()
		return conn.Conn().PgConn().Exec(ctx, `
			SELECT current_setting('transaction_read_only'), set_config('work_mem', '64kB', true);
			SELECT count(*) FROM generate_series(1, 10000)`).ReadAll()
	}()
	if len(results) > 0 && len(results[0].Rows) > 0 && string(results[0].Rows[0][0]) == "on" {
		return errReadOnly
	}
	if State(err) == ConfiguredLimit { // temp_file_limit
		return nil
	}
	return err
}
