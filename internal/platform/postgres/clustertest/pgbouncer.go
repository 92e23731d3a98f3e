//go:build pgbouncer

package clustertest

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// Pooler is a running PgBouncer. It serves each database and role of its cluster, also those made later.
type Pooler struct{ server }

// PgBouncer starts one in front of the cluster. It is in transaction mode and otherwise as installed, but for the
// settings given, such as "pool_mode = session".
func (c *Cluster) PgBouncer(settings ...string) *Pooler {
	c.t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer" // Debian's, which is on no user's PATH
	}
	p := &Pooler{newServer(c.t)}
	c.t.Cleanup(func() { p.end(syscall.SIGKILL) })
	users := p.write("users", fmt.Sprintf("%q %q\n", Superuser, Password))
	p.start(program, p.write("pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%d auth_user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = scram-sha-256
auth_file = %s
pool_mode = transaction
%s
`, c.port, Superuser, p.port, users, strings.Join(settings, "\n"))))
	return p
}
