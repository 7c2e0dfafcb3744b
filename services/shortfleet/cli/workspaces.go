package cli

import (
	"context"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

type workspacesCommand struct {
	CommonFlags
	Show workspacesShow `cmd:"" default:"withargs" help:"Show the settings of the key's workspace, or of --workspace."`
	Edit workspacesEdit `cmd:"" help:"Change those settings. Requires the manage scope."`
}

// fetchWorkspace returns the workspace that the command acts in.
func (env *commandEnv) fetchWorkspace(ctx context.Context) (*api.Workspace, error) {
	session, err := env.Session(ctx)
	if err != nil {
		return nil, err
	}
	return env.GetWorkspace(ctx, session.Workspace)
}

func (p *printer) printWorkspace(workspace *api.Workspace, err error) error {
	if err != nil {
		return err
	}
	return p.printResult(workspace, formatDetails([][]string{
		{"Workspace", workspace.Name}, {"Time zone", workspace.TimeZone}, {"Events", strconv.FormatBool(workspace.Events)},
	}))
}

type workspacesShow struct{}

func (*workspacesShow) Run(ctx context.Context, env *commandEnv) error {
	return env.printWorkspace(env.fetchWorkspace(ctx))
}

type workspacesEdit struct {
	TimeZone *string `name:"timezone" env:"-" placeholder:"ZONE" help:"The time zone whose dates are the days of statistics, such as Asia/Kolkata."`
	Events   *bool   `env:"-" negatable:"" help:"Whether the workspace has an event log."`
}

func (c *workspacesEdit) Run(ctx context.Context, env *commandEnv) error {
	var patch client.Patch
	if err := convertJSON(&patch, api.WorkspaceEdit{TimeZone: c.TimeZone, Events: c.Events}); err != nil {
		return err
	}
	if len(patch) == 0 {
		return errNothingToChange
	}
	session, err := env.Session(ctx)
	if err != nil {
		return err
	}
	return env.printWorkspace(env.EditWorkspace(ctx, session.Workspace, patch))
}
