package pebble

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// translateError marks err as unavailable if a retry may succeed, or if it concerns a corrupt block, which leaves the other rows available.
// It returns any other error, and nil, unchanged.
func translateError(err error) error {
	if pebble.IsCorruptionError(err) {
		return apperror.MarkUnavailable(fmt.Errorf("%w: %w", table.ErrCorrupt, err))
	}
	if err != nil && isTransient(err) {
		return apperror.MarkUnavailable(err)
	}
	return err
}

func isTransient(err error) bool {
	switch errno, _ := errors.AsType[syscall.Errno](err); errno {
	case syscall.EIO, syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM,
		syscall.EAGAIN, syscall.EINTR, syscall.ETIMEDOUT, syscall.ESTALE:
		return true
	default:
		return errors.Is(err, pebble.ErrClosed)
	}
}
