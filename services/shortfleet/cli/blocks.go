package cli

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

type blocksCommand struct {
	CommonFlags
	List blocksList `cmd:"" default:"withargs" help:"List the active blocks."`
	Add  blocksAdd  `cmd:"" help:"Block a link, every link to a host and its subdomains, or every link of a workspace."`
	Lift blocksLift `cmd:"" help:"Remove a block."`
}

func newBlockView() tableView[api.Block] {
	return tableView[api.Block]{"blocks", []string{"ID", "KIND", "BLOCKED", "CREATED", "REASON"}, func(b *api.Block) []string {
		kind, resource := describeBlock(b.NewBlock)
		return []string{b.ID, kind, resource, formatTime(b.CreatedAt), truncateText(b.Reason)}
	}}
}

func describeBlock(b api.NewBlock) (kind, resource string) {
	switch {
	case b.Link != "":
		return "link", b.Link
	case b.Host != "":
		return "host", b.Host
	}
	return "workspace", b.Workspace
}

type blocksList struct{ ListFlags }

func (c *blocksList) Run(ctx context.Context, env *commandEnv) error {
	blocks, err := client.Collect(env.IterateBlocks(ctx, int(c.Limit)))
	if err != nil {
		return err
	}
	return newBlockView().printList(env.printer, blocks)
}

// blocksAdd takes arguments, because a --workspace flag could be set unintentionally by SHORTFLEET_WORKSPACE.
type blocksAdd struct {
	Kind     string `arg:"" enum:"link,host,workspace" help:"One of ${enum}."`
	Resource string `arg:"" name:"subject" help:"The short URL, the host or the workspace."`
	Reason   string `env:"-" help:"The reason, which is stored with the block."`
}

func (c *blocksAdd) Run(ctx context.Context, env *commandEnv) error {
	addBlock := env.Block
	if env.skipsChecks {
		addBlock = env.ForceBlock
	}
	block, err := addBlock(ctx, api.NewBlock{
		Link: formatIf(c.Kind == "link", c.Resource), Host: formatIf(c.Kind == "host", c.Resource),
		Workspace: formatIf(c.Kind == "workspace", c.Resource), Reason: c.Reason,
	})
	if err != nil {
		return err
	}
	return newBlockView().printItem(env.printer, block)
}

type blocksLift struct {
	ID string `arg:"" help:"The block's ID, from blocks list."`
}

func (c *blocksLift) Run(ctx context.Context, env *commandEnv) error {
	return env.confirmSuccess(env.LiftBlock(ctx, c.ID), "Lifted the block %s.", c.ID)
}
