//go:build faults

package faults

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

var buildProductOnce = sync.OnceValues(func() (string, error) { return buildBinary("shortfleet") })

func buildBinary(name string, flags ...string) (string, error) {
	binary := filepath.Join(outputDirectory, name)
	return binary, fleet.BuildBinary(binary, flags...)
}

// buildMutant builds the product with replacements applied to file, so that the product needs no test-only switch.
func (s *scenario) buildMutant(file string, replacements map[string]string) string {
	path, err := filepath.Abs(filepath.Join("..", "..", file))
	s.requireNoError(err)
	source, err := os.ReadFile(path)
	s.requireNoError(err)
	text := string(source)
	for original, replacement := range replacements {
		if strings.Count(text, original) != 1 {
			s.Fatalf("%s does not contain %q exactly once", file, original)
		}
		text = strings.Replace(text, original, replacement, 1)
	}
	mutated, overlay := filepath.Join(s.TempDir(), "mutated.go"), filepath.Join(s.TempDir(), "overlay.json")
	s.requireNoError(os.WriteFile(mutated, []byte(text), 0o600))
	mapping, err := json.Marshal(map[string]map[string]string{"Replace": {path: mutated}})
	s.requireNoError(err)
	s.requireNoError(os.WriteFile(overlay, mapping, 0o600))
	binary, err := buildBinary(s.workspace+"-mutant", "-overlay", overlay)
	s.requireNoError(err)
	return binary
}

// switchBinary makes every role process use binary, and restarts those that are running.
func (shared *fleetHarness) switchBinary(binary string) error {
	return forEachProcess(shared.listRoleProcesses(), func(p *fleet.Process) error {
		if p.Args[0] = binary; p.PID() == 0 {
			return nil
		}
		return p.Restart(context.Background())
	})
}

func TestCheckerCatchesMutants(t *testing.T) {
	for _, testCase := range []struct {
		name, file        string
		replacements      map[string]string
		run               func(*scenario)
		expectedViolation history.ViolationKind
	}{
		// The salt is removed too: with it, a repeated counter value repeats a code only once in a million.
		{"no-ledger", "pkg/storage/idrange/ledger.go", map[string]string{
			"counter.Next(ctx, floor)": "counter.Next(ctx, 0*floor)", " + l.generateSalt()": "", "if !result.Applied {": "if false {",
		}, runEtcdFaults, history.DuplicateCode},
		{"no-feed", "pkg/storage/changefeed/events.go", map[string]string{"listener.HandleLinkEvents(events.Links)": "listener.HandleLinkEvents(nil)"}, runRedisFaults, history.StaleRead},
		{"no-repeat-filter", "services/aggregator/consumer.go", map[string]string{"if !isNew {": "if false && !isNew {"}, runAggregatorFaults, history.ClickCountMismatch},
		{"no-event-replay-check", "pkg/storage/store/event_clicks.go", map[string]string{"appender.stream.position >= position": "false"}, runEventRebalance, history.EventMismatch},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			s := newScenario(t, parseSeeds(t)[0])
			shared := s.useFleet()
			originalBinary := shared.Writers[0].Args[0]
			s.Cleanup(func() { s.requireNoError(shared.switchBinary(originalBinary)) })
			s.requireNoError(shared.switchBinary(s.buildMutant(testCase.file, testCase.replacements)))
			s.expectedViolation = testCase.expectedViolation
			testCase.run(s)
		})
	}
}
