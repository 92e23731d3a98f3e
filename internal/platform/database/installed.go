package database

import "context"

// InstalledSQL is true in a database that holds an installation. A schema that a DBA has made for one is none yet.
const InstalledSQL = "EXISTS (SELECT FROM pg_tables WHERE schemaname = 'remit' AND tablename = 'migrations')"

// Installed reports whether a database holds an installation. Unlike Open, it makes none.
func Installed(ctx context.Context, databaseURL string) (installed bool, err error) {
	conn, err := Connect(ctx, databaseURL)
	if err != nil {
		return false, err
	}
	defer conn.Close(ctx)
	err = conn.QueryRow(ctx, "SELECT "+InstalledSQL).Scan(&installed)
	return installed, err
}
