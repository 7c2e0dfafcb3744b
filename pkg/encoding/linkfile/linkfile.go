// Package linkfile reads and writes files of links as streams: shortfleet's exports in JSON Lines
// and CSV, other shorteners' exports and API responses, Excel workbooks, and lists of targets to shorten.
package linkfile

import (
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// Metadata is a record of an export that is not a link. Exactly one field is set. Files call it "setting".
type Metadata struct {
	Domain   *api.Domain   `json:"domain,omitzero"`
	Override *Override     `json:"override,omitzero"`
	Block    *api.NewBlock `json:"block,omitzero"`
}

// Override is a tag override and the workspace that it applies to.
type Override struct {
	Workspace string `json:"workspace"`
	api.Tag
}

// Record is a link to import, a reserved code (Link.Deleted), metadata, or an invalid row (Err).
type Record struct {
	// Line is the 1-based line at which the row starts, or the row number in a workbook.
	Line int
	Link api.NewLink
	// Workspace is set if the file names one. In shortfleet's exports, so is Link.Domain.
	Workspace string
	// Origin is the host and any base path that the link had at another shortener, if the file has them.
	// The old short URL is Origin + "/" + Link.Code. The code is empty for the root of a domain.
	Origin string
	// MayBeRoot is set if Link.Code is a whole short URL that may be a host, such as go.example.com, or a code, such as menu.pdf.
	MayBeRoot bool
	// IsBlocked is set if a block covered the link when it was exported.
	IsBlocked bool
	// Override is the combined effect of tag overrides on the link when it was exported.
	Override api.Override
	// Metadata is non-nil for a metadata row, even if Err is set.
	Metadata *Metadata
	// Warnings describes each value that was truncated or dropped so that the link can be imported.
	Warnings []string
	// Source is the argument for FailedRowWriter.WriteRow.
	Source SourceRow
	Err    error
}

// Options resolve ambiguities in a file.
type Options struct {
	// Location applies to times without an offset. Nil means UTC.
	Location *time.Location
	// DateOrder is DayFirst or MonthFirst. If it is empty, an ambiguous date is an error.
	DateOrder string
	// IgnoredColumns names the columns to skip.
	IgnoredColumns []string
	// TargetColumn and CodeColumn name the columns of targets and of codes, if they have none of the known names.
	TargetColumn, CodeColumn string
	// Sheet names the sheet of a workbook in which several have links.
	Sheet string
}

// The values of Options.DateOrder.
const (
	DayFirst   = "dmy"
	MonthFirst = "mdy"
)
