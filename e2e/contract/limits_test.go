package contract

import (
	"fmt"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
)

// findSchema returns the schema at a path such as "System" or "NewLink.rules".
func findSchema(t *testing.T, specification *openapi3.T, path string) *openapi3.Schema {
	t.Helper()
	schemaName, propertyName, hasProperty := strings.Cut(path, ".")
	reference := specification.Components.Schemas[schemaName]
	if reference != nil && hasProperty {
		reference = reference.Value.Properties[propertyName]
	}
	if reference == nil {
		t.Fatalf("openapi.yaml does not define %s", path)
	}
	return reference.Value
}

// assertLimit takes a schema keyword such as maxItems, which is nil if the schema does not have it.
func assertLimit[T uint64 | float64](t *testing.T, subject string, actual *T, expected T) {
	t.Helper()
	if actual == nil {
		t.Errorf("%s is not set, expected %v", subject, expected)
	} else if *actual != expected {
		t.Errorf("%s is %v, expected %v", subject, *actual, expected)
	}
}

func TestLimitsMatchGoConstants(t *testing.T) {
	specification := harness.LoadOpenAPIDocument()
	for path, expected := range map[string]uint64{
		"NewLink.url": link.MaxTargetBytes, "Edit.url": link.MaxTargetBytes, "NewRule.url": link.MaxTargetBytes,
		"NewOverride.url": link.MaxTargetBytes, "NewDomain.home_url": link.MaxTargetBytes,
		"NewLink.alias": link.MaxAliasLength, "NewLink.code": link.MaxCodeLength,
	} {
		assertLimit(t, "maxLength of "+path, findSchema(t, specification, path).MaxLength, expected)
	}
	for path, expected := range map[string]uint64{
		"NewLinks.links": api.MaxBatch, "NewLink.rules": link.MaxRules, "Edit.rules": link.MaxRules,
	} {
		assertLimit(t, "maxItems of "+path, findSchema(t, specification, path).MaxItems, expected)
	}
	assertLimit(t, "maxLength of a tag", findSchema(t, specification, "Link.tags").Items.Value.MaxLength, link.MaxTagLength)
	assertLimit(t, "maximum of the limit parameter", specification.Components.Parameters["limit"].Value.Schema.Value.Max, api.MaxPage)

	codeLength := findSchema(t, specification, "NewLink.code_length")
	for length := -1; length <= shortcode.MaxLength+1; length++ {
		expected := length == 0 || length >= shortcode.MinLength && length <= shortcode.MaxLength
		if actual := codeLength.VisitJSON(float64(length)) == nil; actual != expected {
			t.Errorf("the validity of code_length %d is %t, expected %t", length, actual, expected)
		}
	}
	if expected := fmt.Sprintf("at most %d MiB", api.MaxBody>>20); !strings.Contains(specification.Info.Description, expected) {
		t.Errorf("info.description does not contain %q", expected)
	}
}

func TestEnumsMatchGoConstants(t *testing.T) {
	specification := harness.LoadOpenAPIDocument()
	for path, expected := range map[string][]string{
		"System": useragent.ListSystems(),
		"Scope":  {api.ScopeCreate, api.ScopeRead, api.ScopeWrite, api.ScopeManage, api.ScopeAdmin},
		"Link.state": {
			api.StateDeleted, api.StateBlocked, api.StateDisabled, api.StateStopped,
			api.StateExpired, api.StateScheduled, api.StateExhausted, api.StateActive,
		},
	} {
		var actual []string
		for _, value := range findSchema(t, specification, path).Enum {
			actual = append(actual, fmt.Sprint(value))
		}
		assertSameElements(t, "enum of "+path, actual, expected)
	}
}

func TestWorkspacePatternMatchesValidateWorkspace(t *testing.T) {
	schema := findSchema(t, harness.LoadOpenAPIDocument(), "NewKey.workspace")
	for _, name := range []string{"a", "Team-1.eu_west", "-a", ".a", "a b", "é", strings.Repeat("a", 64), strings.Repeat("a", 65)} {
		if actual, expected := schema.VisitJSON(name) == nil, link.ValidateWorkspace(name) == nil; actual != expected {
			t.Errorf("the validity of workspace %q is %t, expected %t", name, actual, expected)
		}
	}
}
