package client

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func buildWebhookPath(id string) string { return "/webhooks/" + url.PathEscape(id) }

// CreateWebhook creates a webhook, which delivers the events from now on. Only this response contains its secret.
func (c *Client) CreateWebhook(ctx context.Context, settings api.WebhookSettings) (*api.Webhook, error) {
	return requestJSON[api.Webhook](ctx, c, request{method: http.MethodPost, path: "/webhooks"}, settings)
}

// ListWebhooks returns the workspace's webhooks, oldest first.
func (c *Client) ListWebhooks(ctx context.Context) ([]api.Webhook, error) {
	response, err := requestJSON[api.Webhooks](ctx, c, request{path: "/webhooks"}, nil)
	if err != nil {
		return nil, err
	}
	return response.Webhooks, nil
}

// GetWebhook returns a webhook with its lag and its last error.
func (c *Client) GetWebhook(ctx context.Context, id string) (*api.Webhook, error) {
	return requestJSON[api.Webhook](ctx, c, request{path: buildWebhookPath(id)}, nil)
}

// UpdateWebhook changes the fields of api.WebhookSettings that patch names, such as Patch{"paused": true}.
func (c *Client) UpdateWebhook(ctx context.Context, id string, patch Patch) (*api.Webhook, error) {
	return requestJSON[api.Webhook](ctx, c, request{method: http.MethodPatch, path: buildWebhookPath(id), isIdempotent: true}, patch)
}

// DeleteWebhook deletes a webhook.
func (c *Client) DeleteWebhook(ctx context.Context, id string) error {
	return c.sendDelete(ctx, request{path: buildWebhookPath(id)})
}

// TestWebhook sends one event of type api.EventWebhookTest. A failure of the receiver is reported in the result, not as an error.
func (c *Client) TestWebhook(ctx context.Context, id string) (*api.WebhookTestResult, error) {
	return requestJSON[api.WebhookTestResult](ctx, c, request{method: http.MethodPost, path: buildWebhookPath(id) + "/test"}, nil)
}

// ReplayWebhook makes a webhook continue with the retained events from since on.
func (c *Client) ReplayWebhook(ctx context.Context, id string, since time.Time) (*api.Webhook, error) {
	replay := request{method: http.MethodPost, path: buildWebhookPath(id) + "/replay", isIdempotent: true}
	return requestJSON[api.Webhook](ctx, c, replay, api.WebhookReplay{Since: since})
}

// RotateWebhookSecret returns the webhook with a new secret. For 24 hours, deliveries are also signed with the previous one.
func (c *Client) RotateWebhookSecret(ctx context.Context, id string) (*api.Webhook, error) {
	return requestJSON[api.Webhook](ctx, c, request{method: http.MethodPost, path: buildWebhookPath(id) + "/rotate"}, nil)
}
