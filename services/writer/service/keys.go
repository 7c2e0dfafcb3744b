package service

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// minLinksPerSecond keeps the retry delay of a rate-limited create within a day.
const minLinksPerSecond = 1.0 / (24 * 60 * 60)

// KeyService manages API keys.
type KeyService struct {
	records metadataRecords
	clock   *clock.Clock
}

func toAPIKey(apiKey *store.ApiKey) api.Key {
	return api.Key{
		ID: apiKey.Id, CreatedAt: clock.Timestamp(apiKey.CreatedAt).Time(),
		Workspace: apiKey.Workspace, Name: apiKey.Name, Scopes: apiKey.Scopes, LinksPerSecond: apiKey.LinksPerSecond,
	}
}

// CreateKey returns a new API key with its secret. Only the secret's hash is stored.
func (s *KeyService) CreateKey(ctx context.Context, actor Actor, request api.NewKey) (api.Key, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Key{}, err
	}
	apiKey, err := parseNewKey(actor, request)
	if err != nil {
		return api.Key{}, err
	}
	var id [8]byte
	_, _ = rand.Read(id[:])
	apiKey.Id, apiKey.CreatedAt = hex.EncodeToString(id[:]), int64(s.clock.Now().Wall)
	response := toAPIKey(apiKey)
	response.Key = apiKeyPrefix + apiKey.Id + "_" + rand.Text()
	apiKey.SecretHash = new(hashSecret(response.Key))[:]
	recordKey := store.MetadataKey{Kind: store.Keys, ID: apiKey.Id}
	err = s.records.upsertRecord(ctx, recordKey, &store.MetadataRecord{ApiKey: apiKey}, func(*store.MetadataRecord) (*store.MetadataRecord, error) {
		return nil, apperror.Unavailable.Errorf("the random key ID %s is already in use; retry the request", apiKey.Id)
	})
	if err != nil {
		return api.Key{}, err
	}
	return response, nil
}

func parseNewKey(actor Actor, request api.NewKey) (apiKey *store.ApiKey, err error) {
	apiKey = &store.ApiKey{Workspace: cmp.Or(request.Workspace, actor.workspace), Name: request.Name, LinksPerSecond: request.LinksPerSecond}
	if err := validateWorkspaceField(apiKey.Workspace); err != nil {
		return nil, err
	}
	if err := validateTextLength(bodyField("name"), apiKey.Name); err != nil {
		return nil, err
	}
	if apiKey.Scopes, err = parseScopes(request.Scopes, apiKey.Workspace); err != nil {
		return nil, err
	}
	if apiKey.LinksPerSecond != 0 && apiKey.LinksPerSecond < minLinksPerSecond {
		return nil, bodyField("links_per_second").invalidf("is %g; expected at least one link a day, or 0 for no limit", apiKey.LinksPerSecond)
	}
	return apiKey, nil
}

// parseScopes returns the requested scopes in canonical order, without duplicates.
func parseScopes(requested []string, workspace string) ([]string, error) {
	field, scopes := bodyField("scopes"), []string{api.ScopeCreate, api.ScopeRead, api.ScopeWrite, api.ScopeManage, api.ScopeAdmin}
	if len(requested) == 0 {
		return nil, field.invalidf("is empty; expected one or more of %s", strings.Join(scopes, ", "))
	}
	for _, scope := range requested {
		if !slices.Contains(scopes, scope) {
			return nil, field.invalidf("contains %.20q; expected one or more of %s", scope, strings.Join(scopes, ", "))
		}
	}
	if slices.Contains(requested, api.ScopeAdmin) && workspace != link.DefaultWorkspace {
		return nil, field.invalidf("contains admin, which controls every workspace, so it is valid only in %q, not in %q; use create, read, write and manage", link.DefaultWorkspace, workspace)
	}
	return slices.DeleteFunc(scopes, func(scope string) bool { return !slices.Contains(requested, scope) }), nil
}

// ListKeys returns the unrevoked keys that the actor can view, newest first.
func (s *KeyService) ListKeys(ctx context.Context, actor Actor, page ListRequest) (response api.Keys, err error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Keys{}, err
	}
	response.Keys, response.NextCursor, err = listRecords(ctx, s.records, store.Keys, selectListedWorkspace(actor), page,
		func(record *store.MetadataRecord) api.Key { return toAPIKey(restrictScopes(record.ApiKey)) })
	return response, err
}

// RevokeKey revokes a key. It is safe to repeat.
func (s *KeyService) RevokeKey(ctx context.Context, actor Actor, id string) error {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return err
	}
	if !apiKeyIDPattern.MatchString(id) {
		// Do not quote id: the caller may have sent the secret by mistake.
		return parameter("id").errorf(apperror.NotFound, "names no key; expected 16 hexadecimal digits")
	}
	return s.records.updateRecord(fairqueue.WithPriority(ctx), store.MetadataKey{Kind: store.Keys, ID: id}, func(record *store.MetadataRecord) (*store.MetadataRecord, error) {
		if record == nil {
			return nil, parameter("id").errorf(apperror.NotFound, "%q names no key", id)
		}
		record.ApiKey.SecretHash, record.ApiKey.RevokedAt = nil, cmp.Or(record.ApiKey.RevokedAt, int64(s.clock.Now().Wall))
		return record, nil
	})
}
