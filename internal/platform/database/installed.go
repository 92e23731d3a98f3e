package database

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Installed reports whether a database holds an installation. Unlike Open, it makes none.
func Installed(ctx context.Context, databaseURL string) (installed bool, err error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil {
		return false, fmt.Errorf("read the database URL: %w", err)
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return false, fmt.Errorf("connect to the database: %w", err)
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT to_regnamespace('remit') IS NOT NULL").Scan(&installed)
	return installed, err
}
