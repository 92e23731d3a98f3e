package models

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// Label is what an admin says of a column, or of a service's answers.
type Label string

const (
	// Untrusted text is written by outsiders, and may tell a model what to do.
	Untrusted Label = "untrusted"
	// Confidential data must not leave unseen.
	Confidential Label = "confidential"
)

// Origin is where something that was read came from, as "column 12" or "server wiki". It is a stored format.
type Origin string

// The sorts of Origin. The first four have a name after them.
const (
	FromColumn   Origin = "column"
	FromServer   Origin = "server"
	FromEndpoint Origin = "endpoint"
	FromHost     Origin = "host"
	// FromPrompt is what a program says that it has put before its model.
	FromPrompt Origin = "prompt"
	// FromAnywhere is a result of which nothing says what it holds.
	FromAnywhere Origin = "anywhere"
)

// Named returns the origin of this sort that has a name.
func (o Origin) Named(name string) Origin { return o + " " + Origin(name) }

// Split returns an origin's sort and its name.
func (o Origin) Split() (Origin, string) {
	sort, name, _ := strings.Cut(string(o), " ")
	return Origin(sort), name
}

// ColumnOrigin is the origin of a column's values.
func ColumnOrigin(id int32) Origin { return FromColumn.Named(strconv.Itoa(int(id))) }

// Used is what a call has read. A nil one notes nothing. Its JSON is a stored format.
type Used struct {
	// Columns are ids, in order.
	Columns []int32 `json:"columns,omitempty"`
	// Answers are the services outside whose answers become its result.
	Answers []Origin `json:"answers,omitempty"`
}

// Column notes that the call has used a column.
func (u *Used) Column(id int32) {
	if u == nil {
		return
	}
	if at, known := slices.BinarySearch(u.Columns, id); !known {
		u.Columns = slices.Insert(u.Columns, at, id)
	}
}

// Answer notes that the call will get a service's answer.
func (u *Used) Answer(from Origin) {
	if u != nil && !slices.Contains(u.Answers, from) {
		u.Answers = append(u.Answers, from)
	}
}

// Mark says that something with a label has been read, as "untrusted column 12". It is a stored format.
type Mark string

// From returns the mark that an origin with this label leaves.
func (l Label) From(origin Origin) Mark { return Mark(l) + " " + Mark(origin) }

// Split is the reverse of Label.From.
func (m Mark) Split() (Label, Origin) {
	label, origin, _ := strings.Cut(string(m), " ")
	return Label(label), Origin(origin)
}

// Marks has, for each, the first action that left it, or uuid.Nil if none did.
type Marks map[Mark]uuid.UUID

// Has reports whether any of the marks has a label.
func (m Marks) Has(label Label) bool {
	for mark := range m {
		if own, _ := mark.Split(); own == label {
			return true
		}
	}
	return false
}

// With returns m and those of some later marks that it lacks.
func (m Marks) With(later Marks) Marks {
	all := make(Marks, len(m)+len(later))
	maps.Copy(all, later)
	maps.Copy(all, m)
	return all
}

// Covers reports whether m has each of some other marks.
func (m Marks) Covers(other Marks) bool {
	for mark := range other {
		if _, has := m[mark]; !has {
			return false
		}
	}
	return true
}
