package aggregator

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// Each crash leaves the store as a backup at that moment would restore it.
func TestStoredLogIsCountedOnceAcrossCrashes(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random, injectsFaults := rand.New(rand.NewPCG(seed, 2)), false
				reference := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64)
				crashing := newTestAggregator(t, tabletest.FaultyDriver{Driver: tabletest.OpenInMemory(t, nil), NextFault: func(isWrite bool) tabletest.Fault {
					if injectsFaults && isWrite && random.IntN(5) == 0 {
						return tabletest.Fault(1 + random.IntN(4))
					}
					return tabletest.NoFault
				}}, 64)
				// A release whose log was in memory has left a checkpoint, and rollups that are ahead of it.
				earlierMessages, earlierClicks := encodeRandomBatches(random, 6)
				consumeToEnd(t, reference, &fakePartition{messages: earlierMessages})
				consumeToEnd(t, crashing, &fakePartition{messages: earlierMessages[:3]})
				consumer, err := resumeConsumer(t.Context(), crashing, &fakePartition{messages: earlierMessages})
				requireNoError(t, err)
				for range 3 {
					requireNoError(t, processNextMessage(t.Context(), consumer))
				}
				requireNoError(t, consumer.rollups.flush(t.Context(), consumer.checkpoint.Position()))

				messages, laterClicks := encodeRandomBatches(random, 40)
				consumeToEnd(t, reference, &fakePartition{messages: messages})
				for sentMessages := range slices.Chunk(messages, 2) {
					log := openStoredLog(t, crashing)
					consumer, err := resumeConsumer(t.Context(), crashing, log)
					requireNoError(t, err)
					requireNoError(t, log.Send(t.Context(), 0, sentMessages))
					injectsFaults = true
					for stepCount := random.IntN(12); stepCount > 0 && err == nil; stepCount-- {
						if err = processNextMessage(t.Context(), consumer); err == nil && random.IntN(2) == 0 {
							err = consumer.flush(t.Context())
						}
					}
					injectsFaults = false
				}
				consumeToEnd(t, crashing, openStoredLog(t, crashing))

				expected, _ := dumpRollups(t, reference.store)
				actual, actualClicks := dumpRollups(t, crashing.store)
				if !slices.Equal(actual, expected) || actualClicks != earlierClicks+laterClicks {
					t.Errorf("the rollups have %d clicks and differ from those of a run without crashes, which have %d", actualClicks, earlierClicks+laterClicks)
				}
			})
		})
	}
}
