package link

import "strings"

// Workspace returns the workspace of the clicked link.
func (o ClickOwner) Workspace() string {
	workspace, _, _ := strings.Cut(string(o), clickOwnerSeparator)
	return workspace
}

// ListTags returns the tags of the clicked link.
func (o ClickOwner) ListTags() []string { return strings.Split(string(o), clickOwnerSeparator)[1:] }

// HasTag reports whether the clicked link has tag. It allocates nothing.
func (o ClickOwner) HasTag(tag string) bool {
	_, tags, _ := strings.Cut(string(o), clickOwnerSeparator)
	for candidate := range strings.SplitSeq(tags, clickOwnerSeparator) {
		if candidate == tag {
			return true
		}
	}
	return false
}
