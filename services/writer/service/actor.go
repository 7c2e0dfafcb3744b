package service

import (
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// AnyScope is the scope of an operation that every authenticated actor may perform.
const AnyScope = "any"

// Actor is an authenticated caller and the workspace that it acts in.
// AuthService.Authenticate returns one. The zero Actor is authorized for nothing.
type Actor struct {
	// apiKey has its effective scopes; see restrictScopes.
	apiKey    *store.ApiKey
	workspace string
	// hasSelectedWorkspace is set if the caller named workspace, even if that is the key's own.
	hasSelectedWorkspace bool
	usesSessionToken     bool
}

// Workspace returns the workspace that the actor acts in.
func (a Actor) Workspace() string { return a.workspace }

func (a Actor) hasScope(scope string) bool {
	scopes := a.apiKey.GetScopes()
	return slices.Contains(scopes, scope) || slices.Contains(scopes, api.ScopeAdmin)
}

// RequireScope returns an error unless the actor has scope. Every service method calls it,
// and a transport may call it earlier to reject a request before reading its body.
func (a Actor) RequireScope(scope string) error {
	switch {
	case a.apiKey == nil:
		return apperror.Unauthorized.Errorf("this operation requires an API key")
	case scope == AnyScope || a.hasScope(scope):
		return nil
	}
	return apperror.Forbidden.Errorf("this operation needs a key with the %s scope; this key has %s", scope, strings.Join(a.apiKey.Scopes, ", "))
}

// SelectWorkspace returns the actor acting in workspace, or unchanged if workspace is empty.
func (a Actor) SelectWorkspace(workspace string) (Actor, error) {
	if workspace == "" {
		return a, nil
	}
	if workspace != a.apiKey.GetWorkspace() {
		if !a.hasScope(api.ScopeAdmin) {
			return Actor{}, parameter("workspace").errorf(apperror.Forbidden, "is %.100q, but only the admin scope can act outside the key's workspace", workspace)
		}
		if err := link.ValidateWorkspace(workspace); err != nil {
			return Actor{}, parameter("workspace").wrapInvalid(workspace, err)
		}
	}
	a.workspace, a.hasSelectedWorkspace = workspace, true
	return a, nil
}

// canViewWorkspace reports whether the actor can read the keys and domains of workspace.
// An admin can read those of every workspace, unless it has selected one.
func (a Actor) canViewWorkspace(workspace string) bool {
	return workspace == a.workspace || a.hasScope(api.ScopeAdmin) && !a.hasSelectedWorkspace
}

// ownsLink reports whether l exists, is not deleted and belongs to the actor's workspace.
func (a Actor) ownsLink(l *link.Link) bool {
	return l != nil && !l.Deleted && l.Workspace == a.workspace
}
