package api

import "encoding/json/jsontext"

// LinkName is an item of a bulk get. An empty Domain is the default one.
type LinkName struct {
	Code   string `json:"code"`
	Domain string `json:"domain,omitzero"`
}

// LinkUpdate is an item of a bulk update.
type LinkUpdate struct {
	LinkName
	// Version, if set, acts as If-Match.
	Version *int64 `json:"version,omitzero"`
	// Patch is a merge patch of an Edit.
	Patch jsontext.Value `json:"patch"`
}

// LinkDeletion is an item of a bulk delete.
type LinkDeletion struct {
	LinkName
	// Version, if set, acts as If-Match.
	Version *int64 `json:"version,omitzero"`
}
