package gate

import (
	"context"
	"crypto/sha256"
	"sync/atomic"
	"time"

	"remit/internal/actions/actionlog"
	"remit/internal/org/auth"
	"remit/models"
)

// keyRecheck is how often a key in use is looked up again, which keeps its time of last use fresh. Revoking a key does
// not wait for it: that changes the app's version.
const keyRecheck = time.Minute

// key is an agent's key that has been seen to work.
type key struct {
	secret string
	stored *models.AgentKey
	// checked is when, and under which version of the app, the key was last looked up.
	checked atomic.Pointer[keyCheck]
}

type keyCheck struct {
	version int64
	at      time.Time
}

// Identify returns the caller that a key stands for, and the slug of its app. It answers for a plain key from memory:
// whether that still holds is settled by Call and Rights.
func (g *Gate) Identify(ctx context.Context, secret string) (caller Caller, slug string, err error) {
	if auth.IsScoped(secret) {
		caller, err = g.identifyScoped(ctx, secret)
	} else {
		caller, err = g.identifyPlain(ctx, secret)
	}
	if err != nil {
		return Caller{}, "", err
	}
	rights, err := g.cachedRights(ctx, caller)
	if err != nil {
		return Caller{}, "", err
	}
	return caller, rights.App.Slug, nil
}

func (g *Gate) identifyPlain(ctx context.Context, secret string) (Caller, error) {
	digest := sha256.Sum256([]byte(secret))
	g.mu.RLock()
	k := g.keys[digest]
	g.mu.RUnlock()
	if k == nil {
		stored, err := g.auth.AgentKey(ctx, secret)
		if err != nil {
			return Caller{}, err
		}
		k = &key{secret: secret, stored: stored}
		g.mu.Lock()
		g.keys[digest] = k
		g.mu.Unlock()
	}
	return Caller{App: k.stored.AppUID, Agent: k.stored.AgentUID, Context: actionlog.Context{UID: k.stored.UID, Lapses: true}, key: k}, nil
}

// checkKey must be given a version that was read before it was called: a revocation after that raises the version.
func (g *Gate) checkKey(ctx context.Context, k *key, version int64) error {
	now, last := time.Now(), k.checked.Load()
	expired := k.stored.ExpiresAt != nil && !now.Before(*k.stored.ExpiresAt)
	if last != nil && last.version >= version && now.Sub(last.at) < keyRecheck && !expired {
		return nil
	}
	if _, err := g.auth.AgentKey(ctx, k.secret); err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.keys, sha256.Sum256([]byte(k.secret)))
		return err
	}
	k.checked.Store(&keyCheck{version, now})
	return nil
}
