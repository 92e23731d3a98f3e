// Package talk is the pages of chats.
package talk
