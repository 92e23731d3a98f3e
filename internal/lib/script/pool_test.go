package script

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"remit/internal/platform/fault"
)

func wantWorking(t *testing.T, pool *Pool) {
	t.Helper()
	wantResult(t, pool, Request{Source: handler("return 1")}, nil, "1")
}

// warmChild returns the process that the pool's next run will use.
func warmChild(t *testing.T, pool *Pool) *process {
	t.Helper()
	wantWorking(t, pool)
	return pool.idle[len(pool.idle)-1]
}

// endless asks the host once, and then never returns.
func endless() Request { return Request{Source: handler(`db.list("t")`, "while True: pass")} }

func TestAChildIsReusedAndInheritsNoEnvironment(t *testing.T) {
	pool := newPool(t)
	child := warmChild(t, pool)
	if _, err := pool.Run(t.Context(), Request{Source: handler(`fail("no")`)}, nil); err == nil {
		t.Error("fail did not fail")
	}
	if warmChild(t, pool) != child {
		t.Error("a sound child was replaced")
	}
	if environment := child.Cmd.Environ(); !slices.Equal(environment, []string{"REMIT_CHILD=script"}) {
		t.Errorf("the child's environment is %q", environment)
	}
}

func TestRunsShareNothing(t *testing.T) {
	pool := newPool(t)
	var runs sync.WaitGroup
	for i := range 40 {
		runs.Go(func() {
			source := "seen = []\n" + handler("seen.append("+strconv.Itoa(i)+")", "return seen")
			wantResult(t, pool, Request{Source: source}, nil, "["+strconv.Itoa(i)+"]")
		})
	}
	runs.Wait()
	if len(pool.idle) > cap(pool.slots) {
		t.Errorf("%d children for %d slots", len(pool.idle), cap(pool.slots))
	}
}

func TestTheTimeLimit(t *testing.T) {
	pool := newPool(t)
	for _, body := range []string{"while True: pass", "max(range(1 << 60))"} {
		pool.timeLimit = 200 * time.Millisecond
		_, err := pool.Run(t.Context(), Request{Source: handler(body)}, nil)
		if shown, _ := failureOf(t, err); !strings.Contains(shown.Message, "limit of 0.2 s") {
			t.Errorf("%s: got %v", body, shown)
		}
		pool.timeLimit = TimeLimit
		wantWorking(t, pool)
	}
}

func TestTheMemoryLimit(t *testing.T) {
	pool := newPool(t)
	pool.timeLimit = time.Minute
	for name, source := range map[string]string{
		"growing":            handler("a = []", `while True: a.append("x" * 1000000)`),
		"doubling":           handler(`s = "x"`, "while True: s += s"),
		"at once":            handler(`return len("x" * 300000000)`),
		"printing its depth": handler("a = ()", "for _ in range(1000000): a = (a,)", "return len(str(a))"),
	} {
		_, err := pool.Run(t.Context(), Request{Source: source}, nil)
		if shown, cause := failureOf(t, err); !strings.Contains(shown.Message, "128 MiB of memory") {
			t.Errorf("%s: got %v (%v)", name, shown, cause)
		}
		wantWorking(t, pool)
	}
}

func TestGarbageDoesNotCountAsMemory(t *testing.T) {
	source := handler(`kept = "x" * 40000000`, `for _ in range(500): s = "x" * 1000000`, "return len(kept)")
	wantResult(t, newPool(t), Request{Source: source}, nil, "40000000")
}

func TestACrashFailsOneRun(t *testing.T) {
	pool := newPool(t)
	_, err := pool.Run(t.Context(), endless(), &fakeHost{during: warmChild(t, pool).Cmd.Process.Kill})
	if shown, _ := failureOf(t, err); shown.Code != fault.Internal {
		t.Errorf("got %+v, want a crash", shown)
	}
	wantWorking(t, pool)
}

func TestAChildThatDiedIdleIsReplaced(t *testing.T) {
	pool := newPool(t)
	_ = warmChild(t, pool).Stop()
	wantWorking(t, pool)
}

func TestOthersRunBesideALoopUntilItIsCancelled(t *testing.T) {
	pool := newPool(t)
	ctx, cancel := context.WithCancel(t.Context())
	var other sync.WaitGroup
	_, err := pool.Run(ctx, endless(), &fakeHost{during: func() error {
		other.Go(func() {
			defer cancel()
			wantWorking(t, pool)
		})
		return nil
	}})
	other.Wait()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
}

func TestCloseEndsRunsAndRefusesMore(t *testing.T) {
	pool := newPool(t)
	child := warmChild(t, pool)
	var closing sync.WaitGroup
	_, during := pool.Run(t.Context(), endless(), &fakeHost{during: func() error {
		closing.Go(pool.Close)
		return nil
	}})
	closing.Wait()
	_, after := pool.Run(t.Context(), endless(), nil)
	if !fault.Is(during, fault.Unavailable) || !fault.Is(after, fault.Unavailable) || child.Cmd.ProcessState == nil {
		t.Errorf("got %v, then %v, and the child is in state %v", during, after, child.Cmd.ProcessState)
	}
}
