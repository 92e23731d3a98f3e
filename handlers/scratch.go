package handlers

import "sync"

// maxScratch is the size of the largest buffer that is used again.
const maxScratch = 256 << 10

var scratches = sync.Pool{New: func() any { return new(Scratch) }}

// Scratch is room in which to put an answer together. Making it anew for each would keep the collector busy.
type Scratch struct{ Bytes []byte }

// NewScratch returns an empty one.
func NewScratch() *Scratch { return scratches.Get().(*Scratch) }

// Release gives it back. Its bytes must not be used after that.
func (s *Scratch) Release() {
	if cap(s.Bytes) <= maxScratch {
		s.Bytes = s.Bytes[:0]
		scratches.Put(s)
	}
}
