package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"
)

// link relays the nodes' connections to one database, and can stop one at a given statement.
type link struct {
	// url leads to the database through the link.
	url  string
	open sync.Map // a set of net.Conn
	trap atomic.Pointer[trap]
}

// trap stops the first of a node's connections that comes to a step: before the database hears of it, or before the node
// hears its answer.
type trap struct {
	step
	node     int
	answered bool
	// sprung gets the node's end of the connection. Once released is closed, the connection ends.
	sprung   chan net.Conn
	released chan struct{}
	// delivers lets the statement reach the database after all.
	delivers bool
}

// nodeOption tells a node's connections from the other's.
func nodeOption(node int) string { return fmt.Sprint("-c faults.node=", node) }

func (s *shell) link(address string) *link {
	config, err := pgconn.ParseConfig(address)
	s.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.must(err)
	l := &link{url: (&url.URL{Scheme: "postgres", User: url.UserPassword(config.User, config.Password), Host: listener.Addr().String(),
		Path: config.Database, RawQuery: "sslmode=disable"}).String()}
	s.Cleanup(func() { listener.Close(); l.cut() })
	go func() {
		for node, err := listener.Accept(); err == nil; node, err = listener.Accept() {
			go func() {
				defer node.Close()
				network, address := pgconn.NetworkAddress(config.Host, config.Port)
				if database, err := net.Dial(network, address); err == nil {
					l.relay(node, database)
				}
			}()
		}
	}()
	return l
}

// cut ends every connection.
func (l *link) cut() {
	for conn := range l.open.Range {
		conn.(net.Conn).Close()
	}
}

func (l *link) relay(node, database net.Conn) {
	l.open.Store(node, nil)
	defer l.open.Delete(node)
	defer database.Close()
	var unanswered atomic.Pointer[trap]
	go func() {
		defer node.Close()
		for buffer := make([]byte, 32<<10); ; {
			n, err := database.Read(buffer)
			if t := unanswered.Load(); t != nil {
				t.hold(node)
				return
			}
			if _, _ = node.Write(buffer[:n]); err != nil { // the other loop notices a node that has gone
				return
			}
		}
	}()
	in, out := bufio.NewReader(node), bufio.NewWriter(database)
	startup, err := readMessage(in, 0)
	prepared, begun := map[string]string{}, (*trap)(nil)
	for message := startup; err == nil; message, err = readMessage(in, 1) {
		if t, sql := l.trap.Load(), statementOf(message, prepared); t != nil && bytes.Contains(startup, []byte(nodeOption(t.node))) {
			named := strings.Contains(sql, t.statement)
			switch reached := named && !t.commit || begun == t && strings.HasPrefix(sql, "COMMIT"); {
			case !reached && named:
				begun = t
			case !reached || !l.trap.CompareAndSwap(t, nil):
			case t.answered:
				unanswered.Store(t)
			default:
				if t.hold(node); !t.delivers {
					return
				}
			}
		}
		if _, _ = out.Write(message); in.Buffered() == 0 && out.Flush() != nil { // Flush reports the error
			return
		}
	}
}

func (t *trap) hold(node net.Conn) {
	t.sprung <- node
	<-t.released
}

// readMessage reads one of PostgreSQL's, whose length follows a type of some bytes.
func readMessage(in *bufio.Reader, typed int) ([]byte, error) {
	head, err := in.Peek(typed + 4)
	if err != nil {
		return nil, err
	}
	message := make([]byte, typed+int(binary.BigEndian.Uint32(head[typed:])))
	_, err = io.ReadFull(in, message)
	return message, err
}

// statementOf returns the SQL that a message runs, if any, and notes the SQL that it prepares.
func statementOf(message []byte, prepared map[string]string) string {
	switch texts := strings.SplitN(string(message[5:]), "\x00", 3); message[0] {
	case 'Q':
		return texts[0]
	case 'P':
		prepared[texts[0]] = texts[1]
	case 'B':
		return prepared[texts[1]]
	}
	return ""
}
