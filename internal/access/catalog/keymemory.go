package catalog

import (
	"slices"
	"sync"
)

// maxRemembered bounds each of a KeyMemory's two generations.
const maxRemembered = 25_000

// KeyMemory holds the keys behind the uids that a node has lately read. It only saves time: a uid that cannot be
// turned back into its key is otherwise found by a scan.
type KeyMemory struct {
	mu           sync.Mutex
	young, older map[string][]string
}

// Remember notes a row's key.
func (m *KeyMemory) Remember(uid string, key []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.young == nil || len(m.young) == maxRemembered {
		m.young, m.older = map[string][]string{}, m.young
	}
	m.young[uid] = key
}

// Recall returns the keys of rows, or nil unless it knows them all.
func (m *KeyMemory) Recall(uids []string) [][]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := make([][]string, len(uids))
	for i, uid := range uids {
		if keys[i] = m.young[uid]; keys[i] == nil {
			keys[i] = m.older[uid]
		}
	}
	if slices.ContainsFunc(keys, func(key []string) bool { return key == nil }) {
		return nil
	}
	return keys
}
