package service

import (
	"reflect"
	"slices"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

func newActor(workspace string, scopes ...string) Actor {
	return Actor{apiKey: &store.ApiKey{Workspace: workspace, Scopes: scopes}, workspace: workspace}
}

// The services have no dependencies here, so a method that uses one before it authorizes the actor panics.
func TestEveryMethodAuthorizesItsActorFirst(t *testing.T) {
	methodsByScope := map[string][]string{
		AnyScope:        {"CreateSessionToken", "GetSession"},
		api.ScopeCreate: {"CheckLinks", "CreateLink", "CreateLinks", "ShortenURL"},
		api.ScopeRead:   {"GetLinks", "ListLinks", "GetQRCode", "GetLinkStats", "GetGroupStats", "ListOverrides", "ListDomains", "GetDomain", "ListEvents"},
		api.ScopeManage: {"CreateWebhook", "ListWebhooks", "GetWebhook", "UpdateWebhook", "DeleteWebhook", "TestWebhook", "ReplayWebhook", "RotateWebhookSecret"},
		api.ScopeWrite:  {"UpdateLinks", "DeleteLinks", "SetOverride", "DeleteOverride"},
	}
	methodCount := 0
	for field := range reflect.TypeFor[Services]().Fields() {
		for method, function := range reflect.New(field.Type.Elem()).Methods() {
			if !slices.Contains(slices.Collect(function.Type().Ins()), reflect.TypeFor[Actor]()) {
				continue
			}
			methodCount++
			assertRejected(t, method.Name, function, Actor{}, apperror.Unauthorized)
			if slices.Contains(methodsByScope[AnyScope], method.Name) {
				continue
			}
			// A method that methodsByScope does not list needs the admin scope.
			otherScopes := slices.DeleteFunc([]string{api.ScopeCreate, api.ScopeRead, api.ScopeWrite, api.ScopeManage}, func(scope string) bool {
				return slices.Contains(methodsByScope[scope], method.Name)
			})
			assertRejected(t, method.Name, function, newActor("team", otherScopes...), apperror.Forbidden)
		}
	}
	if methodCount == 0 {
		t.Error("found no method that takes an Actor")
	}
}

// assertRejected calls function with actor and otherwise empty arguments.
func assertRejected(t *testing.T, name string, function reflect.Value, actor Actor, expected apperror.Kind) {
	t.Helper()
	var arguments []reflect.Value
	for parameterType := range function.Type().Ins() {
		switch {
		case parameterType == reflect.TypeFor[Actor]():
			arguments = append(arguments, reflect.ValueOf(actor))
		case parameterType.Kind() == reflect.Pointer:
			arguments = append(arguments, reflect.New(parameterType.Elem()))
		default:
			arguments = append(arguments, reflect.Zero(parameterType))
		}
	}
	results := function.Call(arguments)
	if err, _ := results[len(results)-1].Interface().(error); err == nil || apperror.KindOf(err) != expected {
		t.Errorf("%s with the scopes %q returned %v, expected an error of kind %d", name, actor.apiKey.GetScopes(), err, expected)
	}
}

func TestOnlyAdminSelectsAnotherWorkspace(t *testing.T) {
	member := newActor("team", api.ScopeCreate, api.ScopeRead, api.ScopeWrite)
	if _, err := member.SelectWorkspace("team"); err != nil {
		t.Errorf("selecting the key's own workspace returned %v", err)
	}
	if _, err := member.SelectWorkspace("other"); err == nil || apperror.KindOf(err) != apperror.Forbidden {
		t.Errorf("selecting another workspace returned %v, expected a Forbidden error", err)
	}
	admin, err := newActor("default", api.ScopeAdmin).SelectWorkspace("team")
	if err != nil || !admin.canViewWorkspace("team") || admin.canViewWorkspace("default") {
		t.Errorf("SelectWorkspace returned %+v, %v; expected an actor that views only team", admin, err)
	}
}
