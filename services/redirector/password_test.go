package redirector

import (
	"context"
	"errors"
	"net/netip"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const correctPassword = "correct"

type testGate struct {
	*passwordChecker
	clock *tabletest.Clock
	link  *link.Link
}

func newTestGate(t *testing.T, cost int) *testGate {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte(correctPassword), cost)
	if err != nil {
		t.Fatal(err)
	}
	testClock := tabletest.NewClock()
	return &testGate{
		&passwordChecker{hasher: password.New(), limiter: newRateLimiter(testClock.NewProcessClock())},
		testClock, &link.Link{Code: "gated", Workspace: "w", PasswordHash: string(hash)},
	}
}

func buildAddr(index int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte(index >> 8), byte(index)})
}

func (g *testGate) submitPassword(ctx context.Context, clientIndex int, candidate string) (bool, error) {
	return g.checkPassword(ctx, visitor.Visitor{Addr: buildAddr(clientIndex)}, g.link, candidate)
}

func (g *testGate) assertAccepted(t *testing.T, clientIndex int) {
	t.Helper()
	if isCorrect, err := g.submitPassword(t.Context(), clientIndex, correctPassword); !isCorrect || err != nil {
		t.Errorf("the correct password of client %d got %v, %v; expected true, nil", clientIndex, isCorrect, err)
	}
}

func TestConcurrentCorrectPasswordsAreAccepted(t *testing.T) {
	for _, addressCount := range []int{1, 300} {
		g := newTestGate(t, bcrypt.DefaultCost)
		var group sync.WaitGroup
		for i := range 300 {
			group.Go(func() { g.assertAccepted(t, i%addressCount) })
		}
		group.Wait()
	}
}

func TestRepeatedWrongPasswordDoesNotLockOutTheCorrectOne(t *testing.T) {
	g := newTestGate(t, bcrypt.MinCost)
	for i := range 500 {
		if isCorrect, err := g.submitPassword(t.Context(), i, "outdated"); isCorrect || err != nil {
			t.Fatalf("attempt %d got %v, %v; expected false, nil", i, isCorrect, err)
		}
	}
	g.assertAccepted(t, 500)
}

func TestPersistentClientsDoNotLockOutANewOne(t *testing.T) {
	g := newTestGate(t, bcrypt.MinCost)
	for minute := range 10 {
		for i := range 150 {
			_, _ = g.submitPassword(t.Context(), i%15, strconv.Itoa(minute*1000+i))
		}
		g.assertAccepted(t, 1000+minute)
		g.clock.Advance(time.Minute)
	}
}

func TestGuessRateIsLimited(t *testing.T) {
	for name, testCase := range map[string]struct {
		getClient              func(i int) visitor.Visitor
		maxBurst, maxPerMinute int
	}{
		"one address":      {func(int) visitor.Visitor { return visitor.Visitor{Addr: buildAddr(0)} }, 10, 5},
		"forged addresses": {func(i int) visitor.Visitor { return visitor.Visitor{Addr: buildAddr(0), UntrustedAddr: buildAddr(i)} }, 40, 20},
		"many addresses":   {func(i int) visitor.Visitor { return visitor.Visitor{Addr: buildAddr(i)} }, 100, 30},
	} {
		g := newTestGate(t, bcrypt.MinCost)
		g.assertAccepted(t, 0)
		for round, expected := range []int{testCase.maxBurst, testCase.maxPerMinute} {
			guessCount := 0
			for i := round * 200; i < (round+1)*200; i++ {
				if _, err := g.checkPassword(t.Context(), testCase.getClient(i), g.link, strconv.Itoa(i)); err == nil {
					guessCount++
				}
			}
			if guessCount != expected {
				t.Errorf("%s: round %d compared %d guesses, expected %d", name, round, guessCount, expected)
			}
			// A rejection must not distinguish a cached result from a new guess.
			for _, candidate := range []string{correctPassword, "0"} {
				if _, err := g.checkPassword(t.Context(), testCase.getClient(999), g.link, candidate); !errors.Is(err, errTooManyAttempts) {
					t.Errorf("%s: password %q got %v over the limit, expected errTooManyAttempts", name, candidate, err)
				}
			}
			g.clock.Advance(time.Minute)
		}
	}
}

const queuedHashCount = 500

// occupyHasher queues API calls of workspace, and returns once the first has finished. The result receives one value for each later one.
func (g *testGate) occupyHasher(t *testing.T, workspace string) chan struct{} {
	t.Helper()
	var group sync.WaitGroup
	t.Cleanup(group.Wait)
	finished := make(chan struct{}, queuedHashCount)
	for range queuedHashCount {
		group.Go(func() {
			_, _ = g.hasher.HashPassword(fairqueue.WithTenant(t.Context(), workspace), "other")
			finished <- struct{}{}
		})
	}
	<-finished
	return finished
}

func TestGuessRejectedByABusyHasherIsCounted(t *testing.T) {
	g := newTestGate(t, bcrypt.MinCost)
	g.assertAccepted(t, 0)
	g.occupyHasher(t, "other")
	expiredCtx, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range 10 {
		if _, err := g.submitPassword(expiredCtx, 0, strconv.Itoa(i)); !errors.Is(err, password.ErrBusy) {
			t.Fatalf("guess %d got %v, expected ErrBusy", i, err)
		}
	}
	if _, err := g.submitPassword(t.Context(), 0, correctPassword); !errors.Is(err, errTooManyAttempts) {
		t.Errorf("error = %v after 10 guesses that timed out, expected errTooManyAttempts", err)
	}
}

func TestVisitorDoesNotWaitBehindAPICalls(t *testing.T) {
	for _, workspace := range []string{"w", "other"} {
		t.Run(workspace, func(t *testing.T) {
			g := newTestGate(t, bcrypt.MinCost)
			finished := g.occupyHasher(t, workspace)
			g.assertAccepted(t, 0)
			if len(finished) > queuedHashCount/2 {
				t.Errorf("%d of %d API calls finished before the visitor's attempt, expected at most half", len(finished), queuedHashCount)
			}
		})
	}
}
