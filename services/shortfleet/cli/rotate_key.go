package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/alecthomas/kong"
)

const rotationPollInterval = 200 * time.Millisecond

type rotateKeyCommand struct{ ConnectionFlags }

// Help implements kong.HelpProvider.
func (*rotateKeyCommand) Help() string {
	return "The first rotation upgrades a format 1 store. --force starts it even if the writer cannot tell whether a process of an earlier release remains."
}

func (c *rotateKeyCommand) Run(ctx context.Context, kongContext *kong.Context) error {
	env, err := c.buildCommandEnv(kongContext, false)
	if err != nil {
		return err
	}
	keyring, err := env.RotateKey(ctx, c.Force)
	if err != nil {
		return err
	}
	for previousGeneration := keyring.Generation; keyring.Rotating && keyring.Generation == previousGeneration; {
		select {
		case <-ctx.Done():
		case <-time.After(rotationPollInterval):
		}
		if keyring, err = env.GetKeyring(ctx); err != nil {
			return fmt.Errorf("the rotation to generation %d has started and continues on the server, but its state is unknown: %w", previousGeneration+1, err)
		}
	}
	return env.confirmSuccess(nil, "Generation %d of the permutation key now mints. Existing links keep their codes.", keyring.Generation)
}
