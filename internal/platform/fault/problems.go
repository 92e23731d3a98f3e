package fault

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxProblems keeps the answer to a thousand bad rows short.
const maxProblems = 20

// Problems collects what is wrong with several inputs, so that a caller can mend them all at once.
type Problems struct {
	paths  []string
	fields map[string]string
	// passing is set if an input could not be checked just now.
	passing *Error
}

// Add records a problem with the input at path. The first one for a path stands.
func (p *Problems) Add(path, format string, args ...any) {
	if _, seen := p.fields[path]; seen || len(p.paths) == maxProblems {
		return
	}
	for _, arg := range args {
		p.notePassing(arg)
	}
	if p.fields == nil {
		p.fields = map[string]string{}
	}
	p.paths = append(p.paths, path)
	p.fields[path] = fmt.Sprintf(format, args...)
}

func (p *Problems) notePassing(problem any) {
	if err, ok := problem.(error); ok && Is(err, Unavailable) {
		p.passing = From(err)
	}
}

// Full reports whether further problems would be dropped, so that looking for them is wasted work.
func (p *Problems) Full() bool { return len(p.paths) == maxProblems }

// Err returns the problems as one error, or nil if there are none. It is Invalid, unless one of them is Unavailable.
func (p *Problems) Err() error {
	if len(p.paths) == 0 {
		return nil
	}
	lines := make([]string, len(p.paths))
	for i, path := range p.paths {
		lines[i] = path + ": " + p.fields[path]
	}
	all := &Error{Code: Invalid, Message: strings.Join(lines, "; "), Fields: p.fields}
	if p.passing != nil {
		all.Code, all.Cause = Unavailable, p.passing.Cause
	}
	return all
}

// Take records an error's fields below a path or, if it has none, the error at that path.
func (p *Problems) Take(path string, err error) {
	if err == nil {
		return
	}
	p.notePassing(err)
	known, _ := errors.AsType[*Error](err)
	if known == nil || len(known.Fields) == 0 {
		p.Add(path, "%v", err)
		return
	}
	for _, field := range slices.Sorted(maps.Keys(known.Fields)) {
		p.Add(strings.TrimPrefix(path+"."+field, "."), "%s", known.Fields[field])
	}
}
