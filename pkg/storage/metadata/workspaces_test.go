package metadata

import (
	"testing"

	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

func TestWorkspaceReplicaFollowsSettingsAndReadsNoOtherKind(t *testing.T) {
	r := newTestReplica(t)
	r.Replica = NewWorkspaceReplica(r, r.clock.NewProcessClock())
	r.changeRecord(WorkspaceKey("acme"), &store.MetadataRecord{Workspace: &store.Workspace{TimeZone: "Asia/Kolkata", EventsDisabled: true}})
	r.changeRecord(WorkspaceKey("newer"), &store.MetadataRecord{Workspace: &store.Workspace{TimeZone: "Mars/Olympus"}})
	r.changeRecord(newOverride("acme", 1, ""))
	if readKeys := r.runPoll(); len(readKeys) != 2 {
		t.Errorf("the poll read %v, expected the two workspaces", readKeys)
	}
	for workspace, expectedZone := range map[string]string{"acme": "Asia/Kolkata", "newer": "UTC", "other": "UTC"} {
		if zone, hasEvents := r.GetTimeZone(workspace), r.AreEventsEnabled(workspace); zone.String() != expectedZone || hasEvents != (workspace != "acme") {
			t.Errorf("%s has the zone %v and events %v; expected %s, and events except in acme", workspace, zone, hasEvents, expectedZone)
		}
	}
}

func TestLoadTimeZoneAcceptsOnlyPortableNames(t *testing.T) {
	for name, expected := range map[string]bool{
		"UTC": true, "Etc/GMT+5": true, "America/Argentina/Buenos_Aires": true, "America/Port-au-Prince": true,
		"": false, "Local": false, "localtime": false, "right/UTC": false, "Asia//Kolkata": false, "Asia": false, "Mars/Olympus": false,
	} {
		if zone := LoadTimeZone(name); (zone != nil) != expected {
			t.Errorf("LoadTimeZone(%q) returned %v, expected a zone: %v", name, zone, expected)
		}
	}
}
