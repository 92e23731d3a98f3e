// Package lists has the few functions over slices that the standard library lacks.
package lists

// Map converts each item.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Strings converts items of a named string type to plain strings.
func Strings[T ~string](items []T) []string {
	return Map(items, func(item T) string { return string(item) })
}

// Group parts items by a key, in the order in which the keys first come.
func Group[Items ~[]T, T any, Key comparable](items Items, key func(T) Key) (groups []Items) {
	places := map[Key]int{}
	for _, item := range items {
		k := key(item)
		if _, known := places[k]; !known {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], item)
	}
	return groups
}
