package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// startCPUProfiles profiles processes until stopProfiles is called, if --pprof is set. A profile's duration is fixed
// when it starts, so it saves a series of short ones, which `go tool pprof DIR/NAME-KIND-*.pprof` merges.
func (r *runner) startCPUProfiles(name string, processes ...*fleet.Process) (stopProfiles func()) {
	if r.Pprof == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(r.ctx)
	r.cleanups = append(r.cleanups, cancel)
	var group errgroup.Group
	for _, p := range processes {
		saveProfile := func(response *fasthttp.Response) error {
			fileName := fmt.Sprintf("%s-%s-%04d.pprof", name, getProcessKind(p.Name), r.profileCount.Add(1))
			return os.WriteFile(filepath.Join(r.Pprof, fileName), response.Body(), 0o600)
		}
		group.Go(func() (err error) {
			for err == nil && ctx.Err() == nil {
				err = sendRequest("GET", p.OpsURL+"/debug/pprof/profile?seconds=2", "", "", 200, saveProfile)
			}
			return err
		})
	}
	return func() {
		cancel()
		panicOnError(group.Wait())
	}
}

// withCPUProfile wraps measure so that, if --pprof is set, it saves CPU profiles of p.
func (r *runner) withCPUProfile(name string, p *fleet.Process, measure func() loadResult) func() loadResult {
	return func() loadResult {
		stopProfiles := r.startCPUProfiles(name, p)
		result := measure()
		stopProfiles()
		return result
	}
}
