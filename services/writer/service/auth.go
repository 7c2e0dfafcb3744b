package service

import (
	"context"
	"crypto/sha256"
	"regexp"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// An API key has the form sf_ID_SECRET.
	apiKeyPrefix = "sf_"
	// adminKeyID is the ID of Config.AdminKey, and so the created_by of its links.
	adminKeyID = "admin"
)

var apiKeyIDPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// AuthService verifies credentials and issues session tokens.
type AuthService struct {
	replica      *metadata.Replica
	changeFeed   changefeed.Status
	clock        *clock.Clock
	hasher       keyedHasher
	adminKeyHash [sha256.Size]byte
	adminKey     *store.ApiKey
	signInToken  *signInToken
}

func newAuthService(config Config, deps Dependencies, hasher keyedHasher) *AuthService {
	return &AuthService{
		replica: deps.Metadata, changeFeed: deps.ChangeFeed, clock: deps.Clock, hasher: hasher,
		adminKeyHash: hashSecret(config.AdminKey),
		adminKey:     &store.ApiKey{Id: adminKeyID, Name: "the admin key", Workspace: link.DefaultWorkspace, Scopes: []string{api.ScopeAdmin}},
		signInToken:  newSignInToken(config.SignInToken, deps.Clock.Now().Steady),
	}
}

// Authenticate returns the actor for an API key or a session token, acting in the key's own workspace.
// It first waits for the metadata replica to be fresh, so that the request observes recent revocations and blocks.
func (s *AuthService) Authenticate(ctx context.Context, credential string) (Actor, error) {
	s.changeFeed.WaitUntilFresh(s.clock.Now().Steady)
	var actor Actor
	var err error
	switch hash := hashSecret(credential); {
	case isEqualSecret(hash[:], s.adminKeyHash[:]):
		actor.apiKey = s.adminKey
	case strings.HasPrefix(credential, sessionTokenPrefix):
		actor.usesSessionToken = true
		actor.apiKey, err = s.verifySessionToken(ctx, credential)
	default:
		actor.apiKey, err = s.verifyAPIKey(ctx, credential, hash)
	}
	if err != nil {
		return Actor{}, err
	}
	actor.workspace = actor.apiKey.Workspace
	return actor, nil
}

func (s *AuthService) verifyAPIKey(ctx context.Context, credential string, hash [sha256.Size]byte) (*store.ApiKey, error) {
	if id, _, _ := strings.Cut(strings.TrimPrefix(credential, apiKeyPrefix), "_"); apiKeyIDPattern.MatchString(id) {
		apiKey, err := s.findAPIKey(ctx, id)
		if err != nil {
			return nil, err
		}
		if isEqualSecret(hash[:], apiKey.GetSecretHash()) {
			return apiKey, nil
		}
	}
	return nil, apperror.Unauthorized.Errorf("Authorization holds a key that is wrong or revoked")
}

// findAPIKey returns the key with this ID and its effective scopes, or nil if it is unknown or revoked.
func (s *AuthService) findAPIKey(ctx context.Context, id string) (*store.ApiKey, error) {
	if id == adminKeyID {
		return s.adminKey, nil
	}
	apiKey, err := s.replica.GetAPIKey(ctx, id)
	if apiKey == nil {
		return nil, err
	}
	return restrictScopes(apiKey), nil
}

// restrictScopes confines a stored key with the admin scope to its workspace, unless that is the default one.
func restrictScopes(apiKey *store.ApiKey) *store.ApiKey {
	if apiKey.Workspace == link.DefaultWorkspace || !slices.Contains(apiKey.Scopes, api.ScopeAdmin) {
		return apiKey
	}
	restricted := apiKey.CloneVT()
	restricted.Scopes = []string{api.ScopeCreate, api.ScopeRead, api.ScopeWrite, api.ScopeManage}
	return restricted
}
