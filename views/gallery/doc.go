// Package gallery is the pages of charts.
package gallery
