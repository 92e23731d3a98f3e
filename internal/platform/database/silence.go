package database

import (
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// A machine that loses power or its network closes no connection. Left to TCP's defaults, a call would wait a quarter
// of an hour for such a database, and PostgreSQL would keep such a node's locks for two hours.
const (
	probeEvery = 5 * time.Second
	probes     = 4
	maxSilence = (1 + probes) * probeEvery
)

// endWhenSilent has each end of a TCP connection drop it once the other's machine has been silent for maxSilence.
// A long statement is not silence, since the kernel answers the probes.
func endWhenSilent(config *pgconn.Config) {
	dialer := net.Dialer{
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeEvery, Interval: probeEvery, Count: probes},
		Control:         limitRetransmission,
	}
	config.DialFunc = dialer.DialContext
	config.RuntimeParams["tcp_keepalives_idle"] = probeEvery.String()
	config.RuntimeParams["tcp_keepalives_interval"] = probeEvery.String()
	config.RuntimeParams["tcp_keepalives_count"] = strconv.Itoa(probes)
	config.RuntimeParams["tcp_user_timeout"] = maxSilence.String()
}
