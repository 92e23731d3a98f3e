package actionlog

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"remit/models"
)

// reader is what repeats from one plain read to the next: who reads, with which tool.
type reader struct {
	app, agentUID, personUID     uuid.UUID
	agent, person                string
	via                          models.Via
	kind                         models.Kind
	tool, summary, reason, sight string
}

func readerOf(a *models.Action) reader {
	r := reader{app: *a.AppUID, agent: a.Agent, person: a.Person, via: a.Via, kind: a.Kind, tool: a.Tool, summary: a.Summary, reason: a.Reason, sight: a.Sight}
	if a.AgentUID != nil {
		r.agentUID = *a.AgentUID
	}
	if a.PersonUID != nil {
		r.personUID = *a.PersonUID
	}
	return r
}

// key follows from the reader's content, so nodes agree on it without asking.
func (r reader) key() uuid.UUID {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{
		r.app.String(), r.agentUID.String(), r.agent, r.personUID.String(), r.person, string(r.via), r.tool, string(r.kind), r.summary, r.reason, r.sight}))
	return uuid.UUID(sum[:16])
}

// maxReaders is how many a node remembers having stored.
const maxReaders = 10_000

// readers are those that are known to be stored, with their keys.
type readers struct {
	mu     sync.Mutex
	stored map[reader]uuid.UUID
}

// find gives each plain read its reader's key. It adds to a batch the readers that may not be stored yet, and returns them.
func (k *readers) find(entries []*Entry, batch *pgx.Batch) map[reader]uuid.UUID {
	k.mu.Lock()
	defer k.mu.Unlock()
	added := map[reader]uuid.UUID{}
	for _, e := range entries {
		if e.fields != nil {
			continue
		}
		r, known := readerOf(e.action), false
		if e.reader, known = k.stored[r]; !known {
			e.reader = r.key()
			added[r] = e.reader
		}
	}
	// In one order, or two nodes could each wait for the other's.
	for _, r := range slices.SortedFunc(maps.Keys(added), func(a, b reader) int { return compareUIDs(added[a], added[b]) }) {
		batch.Queue(`INSERT INTO remit.readers VALUES ($1, $2, nullif($3::uuid, $13), $4, nullif($5::uuid, $13), $6, $7, $8, $9, $10, $11, $12) ON CONFLICT DO NOTHING`,
			added[r], r.app, r.agentUID, r.agent, r.personUID, r.person, string(r.via), r.tool, string(r.kind), r.summary, r.reason, r.sight, uuid.Nil)
	}
	return added
}

// remember is for readers whose batch has committed.
func (k *readers) remember(added map[reader]uuid.UUID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.stored == nil || len(k.stored) > maxReaders {
		k.stored = map[reader]uuid.UUID{}
	}
	maps.Copy(k.stored, added)
}
