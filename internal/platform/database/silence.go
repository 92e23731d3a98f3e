package database

import (
	"context"
	"net"
	"strconv"
	"time"
)

// A machine that loses power or its network closes no connection. Left to TCP's defaults, a call would wait a quarter
// of an hour for such a database, and PostgreSQL would keep such a node's locks for two hours.
const (
	probeEvery = 5 * time.Second
	probes     = 4
	maxSilence = (1 + probes) * probeEvery
)

// dialKeepingAlive has our end of a TCP connection drop it once the other's machine has been silent for maxSilence.
// A long statement is not silence, since the kernel answers the probes.
func dialKeepingAlive(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: probeEvery, Interval: probeEvery, Count: probes},
		Control:         limitRetransmission,
	}
	return dialer.DialContext(ctx, network, address)
}

// keepAlive are the settings that do the same at PostgreSQL's end.
var keepAlive = map[string]string{
	"tcp_keepalives_idle": probeEvery.String(), "tcp_keepalives_interval": probeEvery.String(),
	"tcp_keepalives_count": strconv.Itoa(probes), "tcp_user_timeout": maxSilence.String(),
}
