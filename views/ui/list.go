package ui

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Paging says which part of a list a page shows: from First to Last of Total, counted from 1.
type Paging struct {
	Number, First, Last, Total int
}

// PagingOf is the part of total things that the address asks for by its "page". A page past the end is the last.
func PagingOf(ctx context.Context, total, size int) Paging {
	number, _ := strconv.Atoi(Param(ctx, "page")) // what is no number asks for the first
	number = max(1, min(number, (total+size-1)/size))
	return Paging{Number: number, First: (number-1)*size + 1, Last: min(number*size, total), Total: total}
}

// Paged cuts a list down to that part.
func Paged[T any](ctx context.Context, list []T, size int) ([]T, Paging) {
	p := PagingOf(ctx, len(list), size)
	return list[p.First-1 : p.Last], p
}

// Plain is a text as searches compare it: in lower case, with a space for an underscore.
func Plain(text string) string { return strings.ToLower(strings.ReplaceAll(text, "_", " ")) }

// Matches reports whether each word of what was typed is in one of the texts.
func Matches(typed string, texts ...string) bool {
	all := Plain(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(Plain(typed)), func(word string) bool { return !strings.Contains(all, word) })
}

// placeParams say where in a list a page is. Another filter starts from the top.
var placeParams = []string{"page", "cursor"}

// Unfiltered is the page's address without the parameters of those names.
func Unfiltered(ctx context.Context, names ...string) string {
	var pairs []string
	for _, name := range slices.Concat(names, placeParams) {
		pairs = append(pairs, name, "")
	}
	return WithQuery(ctx, "", pairs...)
}

func namesOf(fields []Field) (names []string) {
	for _, field := range fields {
		names = append(names, field.Name)
	}
	return names
}

// kept names the parameters that a filter bar has no field for and passes on, such as a sort.
func kept(ctx context.Context, fields []Field) []string {
	own := slices.Concat(namesOf(fields), placeParams)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(FrameOf(ctx).URL.Query())), func(name string) bool { return slices.Contains(own, name) })
}

// header reads the marks before a table's header: "-" is only for screen readers, ">" is over numbers, and "~" is left
// out on a phone, as its cells must be by the class wide-only.
func header(marked string) (text, class string, unseen bool) {
	text = strings.TrimLeft(marked, "->~")
	marks := marked[:len(marked)-len(text)]
	return text, strings.TrimSpace(strings.NewReplacer("-", "", ">", " number", "~", " wide-only").Replace(marks)), strings.Contains(marks, "-")
}
