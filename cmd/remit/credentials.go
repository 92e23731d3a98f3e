package main

import (
	"remit/models"
)

type expiry struct {
	Expires string `placeholder:"WHEN" help:"A span such as 90d or 12h, or a date. Default: never."`
}

func credentialHeader(owners ...string) []string {
	return append(append([]string{"UID", "STARTS"}, owners...), "STATE", "EXPIRES", "LAST USED")
}

func credentialRow(c models.Credential, owners ...string) []string {
	return append(append([]string{c.UID.String(), c.Hint}, owners...), c.State(), moment(c.ExpiresAt), moment(c.LastUsedAt))
}
