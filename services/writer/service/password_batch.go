package service

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// passwordBatch hashes each distinct password of a request once, so that a campaign with one password costs one hash.
type passwordBatch struct {
	service  *LinkService
	deadline clock.SteadyTime
	// retryHint ends the error of a password that is not hashed before deadline.
	retryHint      string
	hashByPassword map[string]string
}

func (s *LinkService) newPasswordBatch(retryHint string) passwordBatch {
	return passwordBatch{service: s, deadline: s.clock.Now().Steady.Add(passwordHashingTimeout), retryHint: retryHint}
}

// hashPassword returns "" for an empty password.
func (b *passwordBatch) hashPassword(ctx context.Context, password string) (string, error) {
	if hash, isHashed := b.hashByPassword[password]; isHashed || password == "" {
		return hash, nil
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if b.service.clock.Now().Steady > b.deadline {
		return "", bodyField("password").errorf(apperror.RateLimited, "was not hashed within this batch's limit of %v; %s", passwordHashingTimeout, b.retryHint).
			WithCode(api.CodePasswordHashingTimeout)
	}
	hash, err := b.service.passwords.HashPassword(ctx, password)
	if err != nil {
		return "", err
	}
	if b.hashByPassword == nil {
		b.hashByPassword = map[string]string{}
	}
	b.hashByPassword[password] = hash
	return hash, nil
}
