package apps

import (
	"context"

	"remit/internal/org/secrets"
	"remit/internal/platform/database"
	"remit/internal/platform/fault"
)

// Package remote signs in to tool servers. A sign-in belongs to its server's address, and ends with that.

// SignInSecret names the secret that holds the tokens for a server.
func SignInSecret(server string) string { return "tool_server." + server + ".sign_in" }

// AttemptSecret names the secret that holds a sign-in which an admin has begun.
func AttemptSecret(server string) string { return "tool_server." + server + ".attempt" }

// HoldServerAt keeps a server as it is until tx ends, provided that it is still at an address.
func HoldServerAt(ctx context.Context, tx *database.Tx, name, address string) error {
	server, err := lockServer(ctx, tx, name)
	if err == nil && (server == nil || server.URL != address) {
		return fault.New(fault.Stale, "The tool server has just been changed or removed. Start again.")
	}
	return err
}

// ForgetSignIn deletes a server's tokens.
func ForgetSignIn(ctx context.Context, tx *database.Tx, name string) error {
	if _, err := lockServer(ctx, tx, name); err != nil {
		return err
	} else if _, err := tx.Exec(ctx, "DELETE FROM remit.tool_server_sign_ins WHERE server = $1", name); err != nil {
		return err
	}
	return secrets.Forget(ctx, tx, SignInSecret(name), AttemptSecret(name))
}
