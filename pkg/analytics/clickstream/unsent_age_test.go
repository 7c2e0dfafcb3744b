package clickstream

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

type switchableSink struct{ isAvailable atomic.Bool }

func (s *switchableSink) Send(context.Context, int, [][]byte) error {
	if !s.isAvailable.Load() {
		return errors.New("the sink is unavailable")
	}
	return nil
}

func TestUnsentAgeFollowsOldestClick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := &switchableSink{}
		recorder := newTestRecorder(openMemoryStore(t), sink, 1<<20)
		stop := startRecorder(t, recorder)
		assertAge := func(expected time.Duration) {
			t.Helper()
			synctest.Wait()
			if age := recorder.getOldestBatchAge(); age > expected || age < expected-flushInterval {
				t.Errorf("the age is %v, expected %v", age, expected)
			}
		}

		assertAge(0)
		for i, statsKey := range []string{"a", "b", "c", "a"} {
			recorder.RecordClick(Click{StatsKey: link.StatsKey(statsKey), Time: clock.FromTime(time.Now())}, nil, nil)
			time.Sleep(time.Minute)
			assertAge(time.Duration(i+1) * time.Minute)
		}
		sink.isAvailable.Store(true)
		time.Sleep(maxRetryDelay)
		assertAge(0)
		requireNoError(t, stop())
	})
}
