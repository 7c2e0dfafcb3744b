package service

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// KeyringService reports and rotates the permutation key.
type KeyringService struct {
	keyring *keyring.Keyring
	rotator *store.KeyRotator
}

// GetKeyring returns the stored state of the keyring.
func (s *KeyringService) GetKeyring(ctx context.Context, actor Actor) (api.Keyring, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Keyring{}, err
	}
	return toAPIKeyring(s.keyring.ReloadSnapshot(ctx))
}

// RotateKey starts a rotation, unless one is in progress. See store.KeyRotator.StartRotation for force.
func (s *KeyringService) RotateKey(ctx context.Context, actor Actor, force bool) (api.Keyring, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Keyring{}, err
	}
	return toAPIKeyring(s.rotator.StartRotation(ctx, force))
}

func toAPIKeyring(snapshot *keyring.Snapshot, err error) (api.Keyring, error) {
	if err != nil {
		return api.Keyring{}, err
	}
	return api.Keyring{Generation: snapshot.ActiveGeneration(), Rotating: snapshot.IsRotating()}, nil
}
