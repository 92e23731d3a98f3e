package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"remit/internal/node/core"
	"remit/web"
)

// drainTime is how long requests under way may take once the server has stopped listening.
const drainTime = 20 * time.Second

func httpServer(handler http.Handler, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
}

// serveUntil serves, and does the node's background work, until ctx ends and for delay after that. It returns once what
// was under way has ended.
func serveUntil(ctx context.Context, site *web.Server, listener net.Listener, delay time.Duration) error {
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stopWork()
	background.Go(func() { site.Run(working) })

	server, failed := httpServer(site, site.Logger), make(chan error, 1)
	defer server.Close()
	go func() { failed <- server.Serve(listener) }()
	site.Logger.Info("serving", "version", core.Version(), "listen", listener.Addr().String(), "public_url", site.PublicURL.String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	site.Logger.Info("draining")
	site.Drain()
	time.Sleep(delay)
	stopWork() // which also ends long polls and streams
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	if server.Shutdown(drain) != nil {
		site.Logger.Warn("cutting off the requests that are still under way")
	}
	return nil
}

// serveMetrics serves a node's metrics until stop is called.
func serveMetrics(node *core.Core, listener net.Listener) (stop func()) {
	server := httpServer(node.Metrics.Handler(), node.Logger)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			node.Logger.Error("cannot serve metrics", "error", err)
		}
	}()
	node.Logger.Info("serving metrics", "listen", listener.Addr().String())
	return func() { server.Close() }
}
