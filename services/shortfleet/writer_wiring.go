package main

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/security/urlfilter"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/services/writer"
	"github.com/shortfleet/shortfleet/services/writer/httpapi"
	"github.com/shortfleet/shortfleet/services/writer/webhook"
)

const minAdminKeyLength = 16

// apiFlags are the flags of a writer.
type apiFlags struct {
	AppSchemes      []string         `placeholder:"SCHEME" help:"Schemes that targets may have besides http, https, mailto, tel and sms."`
	CORSOrigins     []string         `name:"cors-origins" placeholder:"ORIGIN" help:"Origins whose scripts may call the API, such as https://app.example.com, or * for all. None by default."`
	ExcludedWords   []string         `placeholder:"WORD" help:"Words that a minted code must not contain in any letter case, besides the built-in offensive ones."`
	WebhookNetworks []netip.Prefix   `placeholder:"CIDR" help:"Networks that the webhooks of every workspace may connect to besides public addresses, such as 10.1.0.0/16."`
	URLFilter       urlfilter.Config `embed:""`
}

func (f apiFlags) wireWriter(c *sharedComponents, config writer.Config, codec *shortcode.Codec, rotator *store.KeyRotator, counter idrange.Counter) (*writer.Writer, error) {
	if len(config.AdminKey) < minAdminKeyLength {
		return nil, fmt.Errorf("--admin-key must have at least %d characters; it has %d", minAdminKeyLength, len(config.AdminKey))
	}
	var err error
	if config.AppSchemes, err = parseAppSchemes(f.AppSchemes); err != nil {
		return nil, err
	}
	if config.CORSOrigins, err = httpapi.ParseCORSOrigins(f.CORSOrigins); err != nil {
		return nil, fmt.Errorf("--cors-origins: %w", err)
	}
	excludedWords, err := shortcode.NewWordFilter(f.ExcludedWords)
	if err != nil {
		return nil, fmt.Errorf("--excluded-words: %w", err)
	}
	urlFilter, err := urlfilter.New(f.URLFilter, c.logger)
	if err != nil {
		return nil, err
	}
	ids := idrange.NewPool(c.store.Ledger(), counter, c.logger)
	c.addComponents(ids.Run, urlFilter.Run, rotator.Run)
	config.Version, config.RequestMemoryBytes = getVersion(), c.memory.allocateShare(c.memory.shares.requests, 0)
	config.MaxConcurrentRequests = httpserver.ComputeMinConnectionLimit(c.memory.allocateShare(c.memory.shares.connections, 0))
	webhooks := webhook.Config{
		Tables: c.tables, HasPeers: c.hasPeers(), AllowedNetworks: f.WebhookNetworks, MemoryBytes: c.memory.allocateShare(webhookPercent, 0), Logger: c.logger,
	}
	api := writer.New(config, writer.Dependencies{
		Store: c.store, Metadata: c.metadata, ChangeFeed: c.changeFeed, Clock: c.clock, Codec: codec, IDs: ids, RemoteCache: c.remoteCache,
		Keyring: c.store.Keyring(), KeyRotator: rotator, ExcludedWords: excludedWords, URLFilter: urlFilter, Passwords: c.passwords, Logger: c.logger, Metrics: c.metrics,
		Webhooks: webhooks,
	})
	c.addComponents(api.RunWebhookSenders)
	return api, nil
}

func parseAppSchemes(texts []string) (schemes []string, err error) {
	for _, text := range texts {
		scheme := strings.ToLower(strings.TrimRight(text, ":/"))
		if slices.Contains([]string{"javascript", "vbscript", "data", "blob", "file"}, scheme) {
			return nil, fmt.Errorf("--app-schemes: %q is not allowed, because such a target can run code or read files on the visitor's device", scheme)
		}
		schemes = append(schemes, scheme)
	}
	return schemes, nil
}
