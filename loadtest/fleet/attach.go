package fleet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Detached describes a fleet that `make fleet-up` left running.
type Detached struct {
	// Env is the content of its env file, as NAME=value.
	Env []string
	// PIDs has the ID of each running process, by Process.Name.
	PIDs map[string]int
}

// ReadDetached returns the fleet that is running in dir.
func ReadDetached(ctx context.Context, dir string) (*Detached, error) {
	script, err := os.ReadFile(filepath.Join(dir, "env"))
	if err != nil {
		return nil, fmt.Errorf("no fleet is running in %s (make fleet-up starts one): %w", dir, err)
	}
	detached := &Detached{PIDs: map[string]int{}}
	unquoter := strings.NewReplacer(`'\''`, "'", "'", "")
	for line := range strings.Lines(string(script)) {
		detached.Env = append(detached.Env, unquoter.Replace(strings.TrimPrefix(strings.TrimSpace(line), "export ")))
	}
	processDirectories, err := listProcessDirectories(dir)
	if err != nil {
		return nil, err
	}
	for _, processDirectory := range processDirectories {
		pid, err := readLivePID(ctx, processDirectory)
		if err != nil {
			return nil, err
		}
		if pid != 0 {
			detached.PIDs[filepath.Base(processDirectory)] = pid
		}
	}
	return detached, nil
}

// AddRoleWithEnv is AddRole for the back ends of another fleet. env (NAME=value) is the role's whole configuration.
func (f *Fleet) AddRoleWithEnv(role Role, env []string) (*Process, error) {
	p, err := f.addRole(role, nil)
	if err != nil {
		return nil, err
	}
	p.Env = env
	return p, nil
}
