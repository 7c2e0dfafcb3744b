package service

import (
	"cmp"
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

type workspaceStore interface {
	ListWorkspacesAfter(ctx context.Context, after string, limit int) ([]string, error)
	HasEverListed(ctx context.Context, listing store.Listing) (bool, error)
}

// WorkspaceService describes workspaces and changes their settings. A workspace exists once a key, a domain or a link names it.
type WorkspaceService struct {
	store   workspaceStore
	records metadataRecords
	base    *baseURL
	version string
}

// GetSession describes the actor, its workspace and the service.
func (s *WorkspaceService) GetSession(ctx context.Context, actor Actor) (api.Session, error) {
	if err := actor.RequireScope(AnyScope); err != nil {
		return api.Session{}, err
	}
	domains, _, err := listRecords(ctx, s.records, store.Domains, actor.workspace, ListRequest{},
		func(record *store.MetadataRecord) string { return record.Domain.Name })
	if err != nil {
		return api.Session{}, err
	}
	return api.Session{Workspace: actor.workspace, Scopes: actor.apiKey.Scopes, BaseURL: s.base.text, Domains: domains, Version: s.version}, nil
}

// ListWorkspaces returns the workspaces that have, or have had, a link. A cursor is the last name of the previous page.
func (s *WorkspaceService) ListWorkspaces(ctx context.Context, actor Actor, page ListRequest) (response api.Workspaces, err error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Workspaces{}, err
	}
	if page.Cursor != "" && link.ValidateWorkspace(page.Cursor) != nil {
		return api.Workspaces{}, newInvalidCursorError(page.Cursor)
	}
	response.Workspaces, response.NextCursor, err = readPage(ctx, page, listSource[string]{
		readItems: func(cursor string, limit int) ([]string, error) {
			return s.store.ListWorkspacesAfter(ctx, cursor, limit)
		},
		formatCursor:   func(name string) string { return name },
		countTextBytes: func(name string) int { return len(name) },
	})
	return response, err
}

// GetWorkspace returns a workspace that exists. Any but the API key's own needs the admin scope.
func (s *WorkspaceService) GetWorkspace(ctx context.Context, actor Actor, name string) (api.Workspace, error) {
	if err := s.authorizeAccess(ctx, actor, name, AnyScope); err != nil {
		return api.Workspace{}, err
	}
	record, err := s.records.getRecord(ctx, metadata.WorkspaceKey(name))
	return toAPIWorkspace(name, record.GetWorkspace()), err
}

// UpdateWorkspace changes the settings of a workspace that exists. mergePatch is called again after a conflict.
func (s *WorkspaceService) UpdateWorkspace(ctx context.Context, actor Actor, name string, mergePatch func(*api.WorkspaceEdit) error) (updated api.Workspace, err error) {
	if err := s.authorizeAccess(ctx, actor, name, api.ScopeManage); err != nil {
		return api.Workspace{}, err
	}
	err = s.records.updateRecord(ctx, metadata.WorkspaceKey(name), func(record *store.MetadataRecord) (*store.MetadataRecord, error) {
		// Editing the stored message preserves the fields of a newer release.
		record = cmp.Or(record, &store.MetadataRecord{Workspace: new(store.Workspace)})
		current := toAPIWorkspace(name, record.Workspace)
		edit := api.WorkspaceEdit{Name: name, TimeZone: &current.TimeZone, Events: &current.Events}
		if err := mergePatch(&edit); err != nil {
			return nil, err
		}
		if edit.Name != name {
			return nil, bodyField("name").invalidf("cannot change from %q to %.100q", name, edit.Name)
		}
		err := applyWorkspaceEdit(record.Workspace, edit)
		updated = toAPIWorkspace(name, record.Workspace)
		return record, err
	})
	return updated, err
}

// applyWorkspaceEdit validates each setting of edit, and copies it to settings.
func applyWorkspaceEdit(settings *store.Workspace, edit api.WorkspaceEdit) error {
	if settings.TimeZone = ""; edit.TimeZone != nil {
		if _, err := parseTimeZone(bodyField("timezone"), *edit.TimeZone); err != nil {
			return err
		}
		settings.TimeZone = *edit.TimeZone
	}
	settings.EventsDisabled = edit.Events != nil && !*edit.Events
	return nil
}

// toAPIWorkspace takes nil for a workspace that has never changed a setting.
func toAPIWorkspace(name string, settings *store.Workspace) api.Workspace {
	return api.Workspace{Name: name, TimeZone: cmp.Or(settings.GetTimeZone(), "UTC"), Events: !settings.GetEventsDisabled()}
}

// authorizeAccess requires ownScope for the API key's own workspace. Any other must exist, and requires the admin scope.
func (s *WorkspaceService) authorizeAccess(ctx context.Context, actor Actor, name, ownScope string) error {
	if actor.apiKey != nil && name == actor.apiKey.Workspace {
		return actor.RequireScope(ownScope)
	}
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return err
	}
	return s.requireWorkspace(ctx, parameter("workspace"), name, apperror.NotFound)
}

// requireWorkspace returns an error of notFoundKind unless the workspace exists.
func (s *WorkspaceService) requireWorkspace(ctx context.Context, source input, name string, notFoundKind apperror.Kind) error {
	if exists, err := s.hasWorkspace(ctx, name); exists || err != nil {
		return err
	}
	return source.errorf(notFoundKind, "%.100q has no key, domain or link; names are case-sensitive", name).WithCode(api.CodeWorkspaceNotFound)
}

// hasWorkspace reports whether the workspace is the default one, has had a link, or has a key or a domain.
func (s *WorkspaceService) hasWorkspace(ctx context.Context, name string) (bool, error) {
	if isValid := link.ValidateWorkspace(name) == nil; !isValid || name == link.DefaultWorkspace {
		return isValid, nil
	}
	if hasLinks, err := s.store.HasEverListed(ctx, store.Listing{Workspace: name}); hasLinks || err != nil {
		return hasLinks, err
	}
	if s.records.replica.HasWorkspace(name) {
		return true, nil
	}
	if err := s.records.waitForReplica(); err != nil {
		return false, err
	}
	return s.records.replica.HasWorkspace(name), nil
}

func validateWorkspaceField(name string) error {
	if err := link.ValidateWorkspace(name); err != nil {
		return bodyField("workspace").wrapInvalid(name, err)
	}
	return nil
}
