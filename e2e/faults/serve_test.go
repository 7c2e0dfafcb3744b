//go:build faults

package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// useServe directs the traffic to a new `shortfleet serve`, in which a change must be visible immediately.
func (s *scenario) useServe(env ...string) *fleet.Process {
	binary, err := buildProductOnce()
	s.requireNoError(err)
	f, err := fleet.Start(s.Context(), fleet.Options{Binary: binary, Env: env, Dir: filepath.Join(outputDirectory, s.workspace)})
	s.requireNoError(err)
	s.Cleanup(func() {
		if s.requireNoError(f.Close()); !s.Failed() {
			s.requireNoError(os.RemoveAll(f.Dir))
		}
	})
	p, err := f.StartServe(s.Context())
	s.requireNoError(err)
	s.apiKey, s.writers, s.edges, s.history.MaxStaleness = f.Key, listURLs(p), listURLs(p), 0
	return p
}

// startHeavyWriteTraffic adds two high-rate write workers to the mixed traffic, so that a crash interrupts writes.
func (s *scenario) startHeavyWriteTraffic() (stop func()) {
	stopWriters, stopMixed := s.startLoops(5*time.Millisecond, s.newWriteWorker(), s.newWriteWorker()), s.startMixedTraffic()
	return func() { runInParallel(stopWriters, stopMixed) }
}

func runServeKills(s *scenario) {
	p := s.useServe()
	stop := s.startHeavyWriteTraffic()
	for range 5 {
		s.waitForCreates(5)
		s.sleepWithJitter(100 * time.Millisecond)
		s.recordFault(history.Fault{Name: "kill serve", AllowedStatuses: []int{history.StatusNoResponse}}, func() {
			s.killProcesses(p)
			s.ensureRunning(p)
		})
	}
	stop()
	s.auditLinks()
	s.auditEvents()
}

// smallVolume is a tmpfs that holds the data directory of a process.
type smallVolume struct {
	*scenario
	filler *os.File
}

// mountSmallVolume restarts p on a new tmpfs. It is mounted in the mount namespace of a separate process,
// so it needs no root, survives restarts of p, and is unmounted when the scenario ends.
func (s *scenario) mountSmallVolume(p *fleet.Process, sizeMiB int) smallVolume {
	s.killProcesses(p)
	script := fmt.Sprintf(`mount -t tmpfs -o size=%dm tmpfs "$0" && echo && exec cat`, sizeMiB)
	holder := exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", script, p.Data)
	holder.Stderr = os.Stderr
	stdin, err := holder.StdinPipe()
	s.requireNoError(err)
	stdout, err := holder.StdoutPipe()
	s.requireNoError(err)
	s.requireNoError(holder.Start())
	s.Cleanup(func() { s.requireNoError(errors.Join(stdin.Close(), holder.Wait())) })
	_, err = stdout.Read(make([]byte, 1))
	s.requireNoError(err)

	pid := strconv.Itoa(holder.Process.Pid)
	p.Args = slices.Concat([]string{"nsenter", "--target", pid, "--user", "--mount", "--preserve-credentials"}, p.Args)
	s.ensureRunning(p)
	filler, err := os.OpenFile(filepath.Join("/proc", pid, "root", p.Data, "filler"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	s.requireNoError(err)
	s.Cleanup(func() { s.requireNoError(filler.Close()) })
	return smallVolume{s, filler}
}

// fillUntil writes to the volume until at most availableBytes are free.
func (v smallVolume) fillUntil(availableBytes int64) {
	for block := make([]byte, 1<<20); ; {
		var stats syscall.Statfs_t
		v.requireNoError(syscall.Fstatfs(int(v.filler.Fd()), &stats))
		if int64(stats.Bavail)*int64(stats.Bsize) <= availableBytes { //nolint:unconvert // Bsize is not an int64 on every platform.
			return
		}
		if _, err := v.filler.Write(block); !errors.Is(err, syscall.ENOSPC) {
			v.requireNoError(err)
		}
	}
}

func (s *scenario) requireAPIStatus(expectedStatus int, method, path, body string) []byte {
	s.Helper()
	status, responseBody := s.callAPI(s.writers[0], method, path, "", []byte(body))
	if status != expectedStatus {
		s.Fatalf("%s %s returned %d, expected %d: %s", method, path, status, expectedStatus, responseBody)
	}
	return responseBody
}

// prepareReserveWrites creates records that the history does not track. It returns a function
// that makes every change to them which must succeed within the reserve, and an edit, which must fail.
func (s *scenario) prepareReserveWrites() (assertReserveWrites func()) {
	// A link in another workspace keeps its clicks out of the audit.
	other := &scenario{T: s.T, http: s.http, apiKey: s.apiKey, writers: s.writers, workspace: s.workspace + "-reserve"}
	var key api.Key
	var link api.Link
	s.requireNoError(json.Unmarshal(other.requireAPIStatus(http.StatusCreated, http.MethodPost, "/keys", `{"workspace":"`+other.workspace+`","scopes":["read"]}`), &key))
	s.requireNoError(json.Unmarshal(other.requireAPIStatus(http.StatusCreated, http.MethodPost, "/links", `{"url":"https://example.com/","max_clicks":5}`), &link))
	return func() {
		response, err := s.http.PostForm(s.edges[0]+"/"+link.Code, nil)
		s.requireNoError(err)
		if s.requireNoError(response.Body.Close()); response.StatusCode != http.StatusSeeOther {
			s.Errorf("a visit to a link with max_clicks returned %d, expected 303", response.StatusCode)
		}
		other.requireAPIStatus(http.StatusServiceUnavailable, http.MethodPatch, "/links/"+link.Code, `{"title":"edited"}`)
		other.requireAPIStatus(http.StatusOK, http.MethodPatch, "/links/"+link.Code, `{"disabled":true}`)
		other.requireAPIStatus(http.StatusNoContent, http.MethodDelete, "/links/"+link.Code, "")
		other.requireAPIStatus(http.StatusOK, http.MethodPut, "/tags/stopped", `{"disabled":true}`)
		other.requireAPIStatus(http.StatusCreated, http.MethodPost, "/blocks", `{"host":"blocked.example"}`)
		other.requireAPIStatus(http.StatusNoContent, http.MethodDelete, "/keys/"+key.ID, "")
	}
}

func runServeDiskFull(s *scenario) {
	p := s.useServe()
	// The reserve of this volume is 40 MiB.
	volume := s.mountSmallVolume(p, 160)
	uncachedCodes, assertReserveWrites := s.createLinks(20), s.prepareReserveWrites()
	assertCreateIsRejected := func() {
		s.Helper()
		if _, problem := s.attemptCreate(p.URL, s.newCreateRequest(1, 0, false)); problem.Code != api.CodeDiskFull {
			s.Errorf("a create returned %+v, expected the code %s", problem, api.CodeDiskFull)
		}
	}

	s.injectFault("disk within the reserve", func() {
		volume.fillUntil(30 << 20)
		assertCreateIsRejected()
		assertReserveWrites()
		// The audit expects these clicks, which the next shutdown must store.
		s.requestRedirects(s.edges, uncachedCodes)
	})
	s.injectFault("restart on a full disk", func() {
		// The second iteration stops a process that is read-only.
		for range 2 {
			s.requireNoError(p.Stop(s.Context()))
			volume.fillUntil(0)
			s.ensureRunning(p)
			assertCreateIsRejected()
		}
		s.requestRedirects(s.edges, uncachedCodes)
		s.requireNoError(volume.filler.Truncate(0))
	})
	stop := s.startMixedTraffic()
	s.waitForCreates(5)
	s.injectFault("disk filled to its last byte", func() {
		volume.fillUntil(0)
		s.requestRedirects(s.edges, uncachedCodes)
		s.sleepWithJitter(1500 * time.Millisecond)
		assertCreateIsRejected()
		s.requireNoError(volume.filler.Truncate(0))
	})
	s.waitForCreates(5)
	stop()
	s.auditLinks()
	s.auditClicks(history.ClickCount{})
}
