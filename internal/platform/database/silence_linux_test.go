package database_test

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"

	"remit/internal/platform/database"
	"remit/internal/platform/postgres/pgtest"
)

// Loopback cannot fall silent, so this reads what each end has been told.
func TestBothEndsOfAConnectionGiveUpAfter25SecondsOfSilence(t *testing.T) {
	db := pgtest.Open(t)
	var told string
	err := db.Pool.QueryRow(t.Context(), "SELECT string_agg(reset_val, ' ' ORDER BY name) FROM pg_settings WHERE name LIKE 'tcp%'").Scan(&told)
	if err != nil || told != "4 5 5 25000" {
		t.Fatal("PostgreSQL's count, idle, interval and user timeout:", told, err)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := db.Pool.Config().ConnConfig.DialFunc(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	socket, err := database.Unwatched(conn).(*net.TCPConn).File()
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	for option, want := range map[int]int{unix.TCP_KEEPCNT: 4, unix.TCP_KEEPIDLE: 5, unix.TCP_KEEPINTVL: 5, unix.TCP_USER_TIMEOUT: 25000} {
		if got, err := unix.GetsockoptInt(int(socket.Fd()), unix.IPPROTO_TCP, option); err != nil || got != want {
			t.Errorf("option %d is %d, not %d: %v", option, got, want, err)
		}
	}
}
