// Package data is an app's home page, and the pages of its tables and rows.
package data
