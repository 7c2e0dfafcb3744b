package service

import (
	"io"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
)

// BackupService provides backups of a single process's data directory.
type BackupService struct {
	// writeBackup is nil in a fleet.
	writeBackup func(io.Writer) error
}

// PrepareBackup returns the function that writes a backup, so that a transport can report an error before it starts to stream.
// If that function fails, the archive is truncated, and the transport must not end the stream normally.
func (s *BackupService) PrepareBackup(actor Actor) (writeBackup func(io.Writer) error, err error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return nil, err
	}
	if s.writeBackup == nil {
		return nil, apperror.NotFound.Errorf("only serve makes backups; a fleet is backed up with Cassandra's own tools")
	}
	return s.writeBackup, nil
}
