package store

import (
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// IsLinkRemoval reports whether operation deletes a link, or disables it and changes nothing else.
// An owner must be able to stop a redirect when the disk is too full for other edits.
func IsLinkRemoval(operation table.CAS) bool {
	if operation.Table != table.Links && operation.Table != table.LinkBlocks || operation.OldValue == nil {
		return false
	}
	var current, edited link.Link
	if current.UnmarshalVT(operation.OldValue) != nil || edited.UnmarshalVT(operation.NewValue) != nil {
		return false
	}
	current.Disabled, current.Version, current.UpdatedAt = true, edited.Version, edited.UpdatedAt
	return edited.Deleted || string(encodeMessage(&current)) == string(encodeMessage(&edited))
}
