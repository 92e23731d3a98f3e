// Package admin is the pages on which admins shape apps and the organization.
package admin
