package cli

import (
	"context"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkjson"
)

const eventPageSize = 5000

type eventsCommand struct {
	Follow bool   `short:"f" env:"-" help:"Keep printing new events until interrupted."`
	Cursor string `env:"-" placeholder:"CURSOR" help:"Continue where an earlier run stopped. By default, start at the oldest retained event."`
	Tag    string `env:"-" placeholder:"TAG" help:"Only the events of links with this tag."`
	ConnectionFlags
}

func (c *eventsCommand) Run(ctx context.Context, kongContext *kong.Context) error {
	env, err := c.buildCommandEnv(kongContext, false)
	if err != nil {
		return err
	}
	cursor, err := c.printEvents(ctx, env)
	if cursor != "" {
		env.printMessage("To continue, use --cursor %s", cursor)
	}
	if c.Follow && ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is the normal end of --follow.
	}
	return err
}

// printEvents returns the cursor after the last page that it has printed completely.
func (c *eventsCommand) printEvents(ctx context.Context, env *commandEnv) (cursor string, err error) {
	iterateEvents := env.IterateEvents
	if c.Follow {
		iterateEvents = env.FollowEvents
	}
	encoder := linkjson.NewEncoder(env.stdout)
	for page, err := range iterateEvents(ctx, client.EventQuery{Cursor: c.Cursor, Tag: c.Tag, PageSize: eventPageSize}) {
		if err != nil {
			return cursor, err
		}
		for i := range page.Events {
			if err := encoder.WriteLine(&page.Events[i]); err != nil {
				return cursor, err
			}
		}
		if err := encoder.Flush(); err != nil {
			return cursor, err
		}
		cursor = page.NextCursor
	}
	return cursor, nil
}
