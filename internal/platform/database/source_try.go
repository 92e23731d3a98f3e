package database

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// tryWithin is how long a trial connection lasts at most.
const tryWithin = 15 * time.Second

// Trial is a transaction on a connection of its own, so it shows whether a URL works now.
type Trial struct {
	*pgx.Conn
	Pooled, Encrypted bool
	RoundTrip         time.Duration
}

// At implements Querier.
func (t Trial) At(string) Querier { return t }

// TrySource connects to a URL, and runs look in a transaction that it does not commit.
func TrySource(ctx context.Context, url string, look func(context.Context, Trial) error) error {
	config, err := SourceConfig(url)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, tryWithin)
	defer cancel()
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	start := time.Now()
	if _, err := conn.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	trial := Trial{Conn: conn, RoundTrip: time.Since(start)}
	defer conn.Exec(ctx, "ROLLBACK") //nolint:errcheck // it only spares a pooler from dropping its own connection
	_, trial.Encrypted = conn.PgConn().Conn().(*tls.Conn)
	if trial.Pooled, err = behindPooler(ctx, conn.PgConn()); err != nil {
		return err
	}
	return look(ctx, trial)
}

// Address is the host and port that a configuration names first, or its socket.
func Address(config *pgconn.Config) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
}

// Diagnose says why there is no connection to a source, and what to do about it. It names hosts and roles, so it is for admins.
func Diagnose(err error) string {
	failed, ok := errors.AsType[*pgconn.ConnectError](err)
	if !ok {
		if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
			return "The database refused: " + pg.Message + "."
		}
		return "The database stopped answering, or did not answer in time. Check that it runs, and is not overloaded."
	}
	config := failed.Config
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		return diagnoseRefusal(config, pg)
	}
	at := Address(config)
	_, unknown := errors.AsType[*net.DNSError](err)
	network, _ := errors.AsType[net.Error](err)
	certificate, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	late := errors.Is(err, context.DeadlineExceeded) || network != nil && network.Timeout()
	switch text := err.Error(); {
	case unknown:
		return fmt.Sprintf("The host %s was not found. Check its spelling, and that the machine on which Remit runs can resolve it.", config.Host)
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ENOENT):
		return fmt.Sprintf("Nothing listens at %s. Check the host and the port, that PostgreSQL runs, and its listen_addresses.", at)
	case untrusted, strings.Contains(text, "x509:"):
		why := "it is not signed by the given authority"
		if untrusted {
			why = strings.TrimPrefix(certificate.Err.Error(), "x509: ")
		}
		return fmt.Sprintf("The TLS certificate of %s is not trusted: %s. Use the host name that it is for, and set sslrootcert to its authority's file on Remit's machine.", at, why)
	case late && !strings.Contains(text, "dial error"):
		return fmt.Sprintf("Something at %s takes the connection, but does not answer as PostgreSQL. Check the port, and that the server is not frozen.", at)
	case late, errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return fmt.Sprintf("There is no answer from %s. Check the host and the port, and that firewalls let Remit's machine through.", at)
	case strings.Contains(text, "server refused TLS") && !strings.Contains(text, "failed to receive message"):
		return fmt.Sprintf("The server at %s offers no TLS, and the URL's sslmode asks for it. Turn ssl on in PostgreSQL or, on a network that you trust, set sslmode=disable.", at)
	case strings.Contains(text, "ValidateConnect"):
		return fmt.Sprintf("The server at %s is not of the kind that the URL's target_session_attrs asks for. Change either.", at)
	case strings.Contains(text, "SASL"), strings.Contains(text, "auth"):
		return fmt.Sprintf("The server at %s asks for a way of signing in that the URL does not allow. Check its password, channel_binding and require_auth.", at)
	}
	return fmt.Sprintf("What answers at %s is not PostgreSQL, or it hung up. Check the port: PostgreSQL's is usually 5432, and PgBouncer's 6432.", at)
}

// diagnoseRefusal goes by the text too, since a pooler gives one code for everything.
func diagnoseRefusal(config *pgconn.Config, pg *pgconn.PgError) string {
	role, database := pgx.Identifier{config.User}.Sanitize(), pgx.Identifier{config.Database}.Sanitize()
	says := func(text string) bool { return strings.Contains(pg.Message, text) }
	switch wrongPassword := pg.Code == "28P01" || says("password authentication failed") || says("SASL authentication failed"); {
	case wrongPassword && config.Password == "":
		return fmt.Sprintf("The role %s needs a password. Put it in the URL, as in postgres://role:password@host/database.", role)
	case wrongPassword:
		return fmt.Sprintf("The password of the role %s is wrong, or there is no such role. Check both; in a URL, a %% in a password is written %%25.", role)
	case pg.Code == "3D000", says("no such database"):
		return fmt.Sprintf("The server at %s has no database %s. Check the name after the last / of the URL.", Address(config), database)
	case pg.Code == InsufficientPrivilege && says("for database"):
		return fmt.Sprintf("The role %s may not connect to the database. Its owner can run: GRANT CONNECT ON DATABASE %s TO %[1]s;", role, database)
	case says("pg_hba.conf") && config.TLSConfig == nil, says("SSL required"):
		return fmt.Sprintf("The server refused: %s. Set sslmode=require in the URL if it asks for TLS, or have a line added to its pg_hba.conf.", pg.Message)
	case says("pg_hba.conf"):
		return fmt.Sprintf("The server refused: %s. Have a line for Remit's machine added to its pg_hba.conf.", pg.Message)
	case says("not permitted to log in"):
		return fmt.Sprintf("The role %s may not sign in. A DBA can run: ALTER ROLE %[1]s LOGIN;", role)
	case pg.Code == "53300":
		return fmt.Sprintf("The server has no connection left for the role %s. Raise its limit, or lower pool_max_conns in the URL.", role)
	case pg.Code == "42704", pg.Code == "42602", pg.Code == "22023", says("startup parameter"):
		// The setting is not named, since it may be the end of a password with an & in it.
		return "The server does not accept a setting after the ? of the URL. Take out those that are meant for another driver."
	}
	return fmt.Sprintf("The server at %s refused: %s.", Address(config), pg.Message)
}
