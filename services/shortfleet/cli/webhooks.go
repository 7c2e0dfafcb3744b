package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

type webhooksCommand struct {
	CommonFlags
	List   webhooksList   `cmd:"" default:"withargs" help:"List the webhooks, with their lag."`
	Create webhooksCreate `cmd:"" help:"Create a webhook, and print its secret. It is shown only once."`
	Show   webhooksShow   `cmd:"" help:"Show a webhook, with its lag and its last error."`
	Edit   webhooksEdit   `cmd:"" help:"Change a webhook's URL or filters."`
	Pause  webhooksPause  `cmd:"" help:"Stop delivering events."`
	Resume webhooksResume `cmd:"" help:"Continue with the first undelivered event."`
	Test   webhooksTest   `cmd:"" help:"Send a test event. Fails unless the receiver accepts it."`
	Replay webhooksReplay `cmd:"" help:"Deliver the events from a time on again."`
	Rotate webhooksRotate `cmd:"" help:"Print a new secret. The previous one also signs for 24 hours."`
	Delete webhooksDelete `cmd:"" help:"Delete a webhook."`
}

func describeWebhookState(w *api.Webhook) string {
	switch {
	case w.Paused:
		return "paused"
	case w.FailureCount > 0:
		return "failing"
	default:
		return "active"
	}
}

func formatWebhookLag(w *api.Webhook) string {
	return time.Duration(w.LagSeconds * float64(time.Second)).Round(time.Second).String()
}

func (env *commandEnv) printWebhook(w *api.Webhook, err error) error {
	if err != nil {
		return err
	}
	return env.printResult(w, formatDetails([][]string{
		{"ID", w.ID}, {"URL", w.URL}, {"State", describeWebhookState(w)}, {"Types", strings.Join(w.Types, ", ")}, {"Tag", w.Tag},
		{"First clicks only", formatIf(w.FirstOnly, "yes")}, {"Includes bots", formatIf(w.IncludeBots, "yes")},
		{"Created", formatTime(w.CreatedAt)}, {"Lag", formatWebhookLag(w)}, {"Last delivery", formatTime(w.LastDeliveredAt)},
		{"Failed attempts", formatIf(w.FailureCount > 0, strconv.Itoa(w.FailureCount))},
		{"Last error", w.LastError}, {"Last error at", formatTime(w.LastErrorAt)}, {"Events expired at", formatTime(w.EventsExpiredAt)},
	}))
}

type webhooksList struct{}

func (*webhooksList) Run(ctx context.Context, env *commandEnv) error {
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	webhooks, err := env.ListWebhooks(ctx)
	if err != nil {
		return err
	}
	return tableView[api.Webhook]{"webhooks", []string{"ID", "STATE", "LAG", "URL", "ERROR"}, func(w *api.Webhook) []string {
		return []string{w.ID, describeWebhookState(w), formatWebhookLag(w), truncateText(w.URL), formatIf(w.FailureCount > 0, w.LastError)}
	}}.printList(env.printer, webhooks)
}

// WebhookFilterFlags holds the flags that webhooks create and webhooks edit share.
type WebhookFilterFlags struct {
	Types       []string `env:"-" placeholder:"TYPE" help:"Any of link.clicked, link.updated, link.deleted and link.reported. By default, all."`
	Tag         *string  `env:"-" help:"Only the events of links with this tag."`
	FirstOnly   *bool    `env:"-" negatable:"" help:"Of a link's clicks, only the first that is not by a bot."`
	IncludeBots *bool    `env:"-" negatable:"" help:"Also the clicks of bots."`
}

type webhooksCreate struct {
	Receiver string `arg:"" name:"receiver-url" help:"The URL that receives the events."`
	WebhookFilterFlags
}

func (c *webhooksCreate) Run(ctx context.Context, env *commandEnv) error {
	tag, err := readNonEmptyFlag("--tag", c.Tag)
	if err != nil {
		return err
	}
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	w, err := env.CreateWebhook(ctx, api.WebhookSettings{
		URL: c.Receiver, Types: c.Types, Tag: tag, FirstOnly: c.FirstOnly != nil && *c.FirstOnly, IncludeBots: c.IncludeBots != nil && *c.IncludeBots,
	})
	if err != nil {
		return err
	}
	env.printMessage("Created the webhook %s. Its secret cannot be shown again.", w.ID)
	return env.printResult(w, w.Secret+"\n")
}

// WebhookArgument holds the argument of the commands that act on one webhook.
type WebhookArgument struct {
	ID string `arg:"" help:"The webhook's ID, from webhooks list."`
}

type webhooksShow struct{ WebhookArgument }

func (c *webhooksShow) Run(ctx context.Context, env *commandEnv) error {
	return env.printWebhook(env.GetWebhook(ctx, c.ID))
}

type webhooksEdit struct {
	WebhookArgument
	ReceiverURL *string `env:"-" placeholder:"URL" help:"The URL that receives the events."`
	WebhookFilterFlags
	Clear []string `env:"-" placeholder:"FIELD" enum:"types,tag" help:"Filters to remove: ${enum}."`
}

func (c *webhooksEdit) Run(ctx context.Context, env *commandEnv) error {
	if _, err := readNonEmptyFlag("--tag", c.Tag); err != nil {
		return err
	}
	patch := client.Patch{}
	if len(c.Types) > 0 {
		patch["types"] = c.Types
	}
	addPatchField(patch, "url", c.ReceiverURL)
	addPatchField(patch, "tag", c.Tag)
	addPatchField(patch, "first_only", c.FirstOnly)
	addPatchField(patch, "include_bots", c.IncludeBots)
	patch, err := addClearedFields(patch, c.Clear)
	if err != nil {
		return err
	}
	return env.printWebhook(env.UpdateWebhook(ctx, c.ID, patch))
}

func addPatchField[T any](patch client.Patch, field string, value *T) {
	if value != nil {
		patch[field] = *value
	}
}

type webhooksPause struct{ WebhookArgument }

func (c *webhooksPause) Run(ctx context.Context, env *commandEnv) error {
	return env.printWebhook(env.UpdateWebhook(ctx, c.ID, client.Patch{"paused": true}))
}

type webhooksResume struct{ WebhookArgument }

func (c *webhooksResume) Run(ctx context.Context, env *commandEnv) error {
	return env.printWebhook(env.UpdateWebhook(ctx, c.ID, client.Patch{"paused": false}))
}

type webhooksTest struct{ WebhookArgument }

func (c *webhooksTest) Run(ctx context.Context, env *commandEnv) error {
	result, err := env.TestWebhook(ctx, c.ID)
	if err != nil {
		return err
	}
	if err := env.printResult(result, ""); err != nil {
		return err
	}
	if !result.Delivered {
		return fmt.Errorf("the test event was not delivered: %s", result.Error)
	}
	return env.confirmSuccess(nil, "The receiver responded with status %d.", result.Status)
}

type webhooksReplay struct {
	WebhookArgument
	Since string `required:"" env:"-" placeholder:"TIME" help:"The time of the first event, such as 2027-03-04T10:00."`
	TimeZoneFlag
}

func (c *webhooksReplay) Run(ctx context.Context, env *commandEnv) error {
	since, err := c.parseTime("--since", c.Since, "")
	if err != nil {
		return err
	}
	return env.printWebhook(env.ReplayWebhook(ctx, c.ID, since))
}

type webhooksRotate struct{ WebhookArgument }

func (c *webhooksRotate) Run(ctx context.Context, env *commandEnv) error {
	w, err := env.RotateWebhookSecret(ctx, c.ID)
	if err != nil {
		return err
	}
	env.printMessage("The new secret cannot be shown again. The previous one also signs for 24 hours.")
	return env.printResult(w, w.Secret+"\n")
}

type webhooksDelete struct{ WebhookArgument }

func (c *webhooksDelete) Run(ctx context.Context, env *commandEnv) error {
	return env.confirmSuccess(env.DeleteWebhook(ctx, c.ID), "Deleted the webhook %s.", c.ID)
}
