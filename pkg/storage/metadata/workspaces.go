package metadata

import (
	"cmp"
	"regexp"
	"time"
	_ "time/tzdata" // A static binary may run on a machine without a time zone database.

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// timeZoneNamePattern excludes the names that only one machine's database has, such as "localtime" and "right/UTC".
var timeZoneNamePattern = regexp.MustCompile(`^[A-Z][\w+-]{0,30}(/[A-Z][\w+-]{0,30}){0,2}$`)

// LoadTimeZone returns the zone that has an IANA name, or nil if there is none.
func LoadTimeZone(name string) *time.Location {
	if name == "Local" || !timeZoneNamePattern.MatchString(name) {
		return nil
	}
	zone, _ := time.LoadLocation(name)
	return zone
}

// WorkspaceKey returns the key of a workspace's settings.
func WorkspaceKey(name string) store.MetadataKey {
	return store.MetadataKey{Kind: store.Workspaces, ID: name}
}

// NewWorkspaceReplica returns an empty replica that holds only the settings of workspaces, which is all that an aggregator reads.
func NewWorkspaceReplica(metadataStore Store, processClock *clock.Clock) *Replica {
	r := NewReplica(metadataStore, processClock, false)
	r.collections = map[store.MetadataKind]*collection{store.Workspaces: r.workspaces}
	return r
}

// AreEventsEnabled reports whether a workspace has an event log, as it does by default. It takes no lock.
func (r *Replica) AreEventsEnabled(workspace string) bool {
	return !r.workspaces.getRecord(workspace).GetWorkspace().GetEventsDisabled()
}

// GetTimeZone returns a workspace's zone. That is UTC if it has set none, or one that this process's database lacks.
func (r *Replica) GetTimeZone(workspace string) *time.Location {
	name := r.workspaces.getRecord(workspace).GetWorkspace().GetTimeZone()
	if name == "" {
		return time.UTC
	}
	zone, _ := r.timeZones.LoadOrCompute(name, func() (*time.Location, bool) { return cmp.Or(LoadTimeZone(name), time.UTC), false })
	return zone
}
