//go:build faults

package faults

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

func (s *scenario) newGoClient() *client.Client {
	goClient, err := client.New(client.Config{URL: s.writers[0], Key: s.apiKey, Patience: waitTimeout})
	s.requireNoError(err)
	return goClient.In(s.workspace)
}

// auditLinks records the stored state of every link. It reads the listing, because a cache could mask a lost link
// from a redirect request, and because only the listing reveals a duplicate link that a retry created.
func (s *scenario) auditLinks() {
	if s.linkStore != nil {
		s.recordLinkIDs()
	}
	missing := map[string]bool{}
	s.history.WithLock(func(h *history.History) {
		for _, w := range h.Writes {
			missing[w.Code] = true
		}
	})
	delete(missing, "")
	start := s.history.Now()
	for listed, err := range s.newGoClient().Links(s.Context(), client.Listing{}) {
		s.requireNoError(err)
		delete(missing, listed.Code)
		s.recordRead(history.Read{Interval: s.history.Since(start), Edge: history.ListingEdge, Code: listed.Code, Status: http.StatusFound, Target: listed.URL, RequestID: listed.Ref})
	}
	for code := range missing {
		s.recordRead(history.Read{Interval: s.history.Since(start), Edge: history.ListingEdge, Code: code, Status: http.StatusGone})
	}
}

// recordLinkIDs copies each link's ID from the store to its writes. A code alone does not show which generation minted it.
func (s *scenario) recordLinkIDs() {
	idByCode := map[string]uint64{}
	s.history.WithLock(func(h *history.History) {
		for _, w := range h.Writes {
			if w.Code != "" && w.ID == 0 {
				idByCode[w.Code] = 0
			}
		}
	})
	for codes := range slices.Chunk(slices.Collect(maps.Keys(idByCode)), 100) {
		var links []*link.Link
		harness.WaitUntil(s.T, waitTimeout, func() (err error) {
			links, err = s.linkStore.GetLinks(s.Context(), codes...)
			return err
		})
		for i, code := range codes {
			idByCode[code] = links[i].GetId()
		}
	}
	s.history.WithLock(func(h *history.History) {
		for i := range h.Writes {
			h.Writes[i].ID = cmp.Or(h.Writes[i].ID, idByCode[h.Writes[i].Code])
		}
	})
}

// getClickCount returns the clicks in the statistics of code, or of the workspace if code is empty.
func (s *scenario) getClickCount(goClient *client.Client, code string) int {
	var stats *api.Stats
	var err error
	if code == "" {
		stats, err = goClient.Stats(s.Context(), "", client.Period{})
	} else {
		stats, err = goClient.LinkStats(s.Context(), client.Name{Code: code}, client.Period{})
	}
	s.requireNoError(err)
	return int(stats.Clicks + stats.BotClicks)
}

// waitForClickCounts waits until the clicks made so far are counted. A timeout does not fail the test here:
// the history check reports the missing clicks.
func (s *scenario) waitForClickCounts(clickCounts ...history.ClickCount) {
	goClient, deadline := s.newGoClient(), time.Now().Add(waitTimeout)
	for _, clickCount := range clickCounts {
		minClicks, _ := s.history.GetClickBounds(clickCount.Code)
		for s.getClickCount(goClient, clickCount.Code)+clickCount.Dropped < minClicks && time.Now().Before(deadline) {
			time.Sleep(250 * time.Millisecond)
		}
	}
}

// auditClicks sets Counted in each of clickCounts, and records them in the history.
func (s *scenario) auditClicks(clickCounts ...history.ClickCount) {
	s.waitForClickCounts(clickCounts...)
	// A count that will end too high passes through the correct value, so wait for one more flush.
	time.Sleep(1500 * time.Millisecond)
	goClient := s.newGoClient()
	for i := range clickCounts {
		clickCounts[i].Counted = s.getClickCount(goClient, clickCounts[i].Code)
	}
	s.history.WithLock(func(h *history.History) { h.ClickCounts = append(h.ClickCounts, clickCounts...) })
}

func newClickCounts(codes ...string) (clickCounts []history.ClickCount) {
	for _, code := range codes {
		clickCounts = append(clickCounts, history.ClickCount{Code: code})
	}
	return clickCounts
}
