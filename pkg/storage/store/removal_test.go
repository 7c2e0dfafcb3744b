package store

import (
	"testing"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func TestOnlyDeletingOrDisablingIsALinkRemoval(t *testing.T) {
	enabled, disabled := &link.Link{Code: "a", Title: "title", Version: 1}, &link.Link{Code: "a", Title: "title", Disabled: true, Version: 2, UpdatedAt: 5}
	for name, testCase := range map[string]struct {
		current, edited *link.Link
		expected        bool
	}{
		"delete":           {enabled, enabled.ToTombstone(), true},
		"disable":          {enabled, disabled, true},
		"enable":           {disabled, enabled, false},
		"shorten":          {enabled, &link.Link{Code: "a"}, false},
		"disable and edit": {enabled, &link.Link{Code: "a", Title: "other", Disabled: true}, false},
	} {
		operation := table.CAS{Table: table.Links, OldValue: encodeMessage(testCase.current), NewValue: encodeMessage(testCase.edited)}
		if actual := IsLinkRemoval(operation); actual != testCase.expected {
			t.Errorf("%s: IsLinkRemoval returned %v, expected %v", name, actual, testCase.expected)
		}
	}
	if IsLinkRemoval(table.CAS{Table: table.Links, NewValue: encodeMessage(disabled)}) {
		t.Error("the create of a disabled link counts as a removal")
	}
}
