package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

type keysCommand struct {
	CommonFlags
	List   keysList   `cmd:"" default:"withargs" help:"List the keys."`
	Create keysCreate `cmd:"" help:"Create a key for --workspace, and print it. It is shown only once."`
	Revoke keysRevoke `cmd:"" help:"Revoke a key."`
}

type keysList struct{ ListFlags }

func (c *keysList) Run(ctx context.Context, env *commandEnv) error {
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	keys, err := client.Collect(env.IterateKeys(ctx, int(c.Limit)))
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(k api.Key) bool { return env.excludesWorkspace(k.Workspace) })
	return tableView[api.Key]{"keys", []string{"ID", "WORKSPACE", "SCOPES", "LINKS/S", "CREATED", "NAME"}, func(k *api.Key) []string {
		return []string{
			k.ID, k.Workspace, strings.Join(k.Scopes, ","), formatIf(k.LinksPerSecond > 0, fmt.Sprint(k.LinksPerSecond)),
			formatTime(k.CreatedAt), truncateText(k.Name),
		}
	}}.printList(env.printer, keys)
}

type keysCreate struct {
	Name           string   `arg:"" help:"A name that describes the key."`
	Scopes         []string `env:"-" default:"create,read,write" enum:"create,read,write,manage,admin" help:"Any of ${enum}. None implies another, except admin."`
	LinksPerSecond float64  `env:"-" placeholder:"N" help:"The rate limit for creating links, on each writer."`
}

func (c *keysCreate) Run(ctx context.Context, env *commandEnv) error {
	key, err := env.CreateKey(ctx, api.NewKey{Workspace: env.workspace, Name: c.Name, Scopes: c.Scopes, LinksPerSecond: c.LinksPerSecond})
	if err != nil {
		return err
	}
	env.printMessage("Created the key %s in the workspace %s. It cannot be shown again.", key.ID, key.Workspace)
	return env.printResult(key, key.Key+"\n")
}

type keysRevoke struct {
	ID string `arg:"" help:"The key's ID, from keys list."`
}

func (c *keysRevoke) Run(ctx context.Context, env *commandEnv) error {
	return env.confirmSuccess(env.RevokeKey(ctx, c.ID), "Revoked the key %s.", c.ID)
}
