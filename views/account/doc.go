// Package account is the pages for signing in, for one's own account, and for OAuth consent.
package account
