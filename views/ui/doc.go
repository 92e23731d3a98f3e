// Package ui is what all pages are made of: the frame, forms, tables and values. Like every package below views, it turns
// plain data into HTML, and calls no service.
package ui
