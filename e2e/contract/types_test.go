package contract

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// schemaMapping relates an object schema to the type in pkg/api that has the same JSON.
type schemaMapping struct {
	goType reflect.Type
	// isRequest is set for a request body. Its required properties follow from validation, and not from struct tags.
	isRequest bool
	// extraProperties are accepted by the server, and have no field in goType.
	extraProperties []string
	// alwaysSetProperties are in every response, although their struct tags would omit a zero value.
	alwaysSetProperties []string
}

var mappingsBySchema = map[string]schemaMapping{
	"Block":        {goType: reflect.TypeFor[api.Block]()},
	"Blocks":       {goType: reflect.TypeFor[api.Blocks]()},
	"Count":        {goType: reflect.TypeFor[api.Count]()},
	"Domain":       {goType: reflect.TypeFor[api.Domain]()},
	"Domains":      {goType: reflect.TypeFor[api.Domains]()},
	"Event":        {goType: reflect.TypeFor[api.Event]()},
	"EventClick":   {goType: reflect.TypeFor[api.EventClick]()},
	"EventLink":    {goType: reflect.TypeFor[api.EventLink]()},
	"EventPage":    {goType: reflect.TypeFor[api.EventPage]()},
	"EventReport":  {goType: reflect.TypeFor[api.EventReport]()},
	"Inspection":   {goType: reflect.TypeFor[api.Inspection]()},
	"Key":          {goType: reflect.TypeFor[api.Key]()},
	"Keyring":      {goType: reflect.TypeFor[api.Keyring]()},
	"Keys":         {goType: reflect.TypeFor[api.Keys]()},
	"Link":         {goType: reflect.TypeFor[api.Link]()},
	"Override":     {goType: reflect.TypeFor[api.Tag]()},
	"Overrides":    {goType: reflect.TypeFor[api.Tags]()},
	"Page":         {goType: reflect.TypeFor[api.Page]()},
	"Point":        {goType: reflect.TypeFor[api.Point]()},
	"Problem":      {goType: reflect.TypeFor[api.Problem](), alwaysSetProperties: []string{"code"}},
	"Report":       {goType: reflect.TypeFor[api.Report]()},
	"Reports":      {goType: reflect.TypeFor[api.Reports]()},
	"Result":       {goType: reflect.TypeFor[api.Result]()},
	"Results":      {goType: reflect.TypeFor[api.Results]()},
	"Rule":         {goType: reflect.TypeFor[api.Rule]()},
	"Session":      {goType: reflect.TypeFor[api.Session]()},
	"SessionToken": {goType: reflect.TypeFor[api.SessionToken]()},
	"Stats":        {goType: reflect.TypeFor[api.Stats]()},
	"TimeRange":    {goType: reflect.TypeFor[api.TimeRange]()},
	"TopLink":      {goType: reflect.TypeFor[api.TopLink]()},
	"Workspace":    {goType: reflect.TypeFor[api.Workspace]()},
	"Workspaces":   {goType: reflect.TypeFor[api.Workspaces]()},

	"DomainEdit":    {goType: reflect.TypeFor[api.Domain](), isRequest: true},
	"Edit":          {goType: reflect.TypeFor[api.Edit](), isRequest: true, extraProperties: []string{"alias", "code", "domain"}},
	"LinkDeletion":  {goType: reflect.TypeFor[api.LinkDeletion](), isRequest: true},
	"LinkName":      {goType: reflect.TypeFor[api.LinkName](), isRequest: true},
	"LinkUpdate":    {goType: reflect.TypeFor[api.LinkUpdate](), isRequest: true},
	"NewBlock":      {goType: reflect.TypeFor[api.NewBlock](), isRequest: true},
	"NewDomain":     {goType: reflect.TypeFor[api.Domain](), isRequest: true},
	"NewKey":        {goType: reflect.TypeFor[api.NewKey](), isRequest: true},
	"NewLink":       {goType: reflect.TypeFor[api.NewLink](), isRequest: true},
	"NewOverride":   {goType: reflect.TypeFor[api.Override](), isRequest: true},
	"NewRule":       {goType: reflect.TypeFor[api.Rule](), isRequest: true},
	"WorkspaceEdit": {goType: reflect.TypeFor[api.WorkspaceEdit](), isRequest: true},
	"Verdict":       {goType: reflect.TypeFor[api.Verdict](), isRequest: true},

	"Webhook":           {goType: reflect.TypeFor[api.Webhook]()},
	"Webhooks":          {goType: reflect.TypeFor[api.Webhooks]()},
	"WebhookTestResult": {goType: reflect.TypeFor[api.WebhookTestResult]()},
	"NewWebhook":        {goType: reflect.TypeFor[api.WebhookSettings](), isRequest: true},
	"WebhookEdit":       {goType: reflect.TypeFor[api.WebhookSettings](), isRequest: true},
	"WebhookReplay":     {goType: reflect.TypeFor[api.WebhookReplay](), isRequest: true},
}

// schemasWithoutGoType are single-property request bodies, for which pkg/api declares no type.
var schemasWithoutGoType = []string{"LinkDeletions", "LinkNames", "LinkUpdates", "NewLinks", "SignIn"}

func assertSameElements(t *testing.T, subject string, actual, expected []string) {
	t.Helper()
	actual, expected = slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))
	if !slices.Equal(actual, expected) {
		t.Errorf("%s:\nactual   %q\nexpected %q", subject, actual, expected)
	}
}

// describeGoType returns the JSON type of goType in the notation of describeSchema.
func describeGoType(goType reflect.Type) string {
	if goType == reflect.TypeFor[time.Time]() {
		return "string date-time"
	}
	// The only raw JSON is a merge patch, in which an absent field differs from null.
	if goType == reflect.TypeFor[jsontext.Value]() {
		return reflect.TypeFor[api.Edit]().String()
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return describeGoType(goType.Elem())
	case reflect.Slice:
		return "array of " + describeGoType(goType.Elem())
	case reflect.Bool:
		return "boolean"
	case reflect.Int:
		return "integer"
	case reflect.Int64:
		return "integer int64"
	case reflect.Float64:
		return "number"
	default:
		return goType.String()
	}
}

// describeSchema returns the type and format of a schema, or for an object the name of its Go type.
func describeSchema(reference *openapi3.SchemaRef) string {
	schema := reference.Value
	switch {
	case schema.Type.Is(openapi3.TypeArray):
		return "array of " + describeSchema(schema.Items)
	case schema.Type.Is(openapi3.TypeObject):
		return fmt.Sprint(mappingsBySchema[strings.TrimPrefix(reference.Ref, "#/components/schemas/")].goType)
	default:
		return strings.TrimSpace(strings.Join(schema.Type.Slice(), "|") + " " + schema.Format)
	}
}

func TestEveryObjectSchemaHasAGoType(t *testing.T) {
	var objectNames []string
	for name, schema := range harness.LoadOpenAPIDocument().Components.Schemas {
		if schema.Value.Type.Is(openapi3.TypeObject) {
			objectNames = append(objectNames, name)
		}
	}
	assertSameElements(t, "object schemas", objectNames, slices.AppendSeq(slices.Clone(schemasWithoutGoType), maps.Keys(mappingsBySchema)))
}

func TestSchemasMatchGoTypesFieldByField(t *testing.T) {
	schemas := harness.LoadOpenAPIDocument().Components.Schemas
	for name, mapping := range mappingsBySchema {
		t.Run(name, func(t *testing.T) {
			if schemas[name] == nil {
				t.Fatal("openapi.yaml does not define this schema")
			}
			schema := schemas[name].Value
			var actualProperties, expectedProperties, expectedRequired []string
			for propertyName, property := range schema.Properties {
				if !slices.Contains(mapping.extraProperties, propertyName) {
					actualProperties = append(actualProperties, propertyName+": "+describeSchema(property))
				}
			}
			for _, field := range reflect.VisibleFields(mapping.goType) {
				if field.Anonymous {
					continue
				}
				propertyName, options, _ := strings.Cut(field.Tag.Get("json"), ",")
				expectedProperties = append(expectedProperties, propertyName+": "+describeGoType(field.Type))
				if !strings.Contains(options, "omit") || slices.Contains(mapping.alwaysSetProperties, propertyName) {
					expectedRequired = append(expectedRequired, propertyName)
				}
			}
			assertSameElements(t, "properties", actualProperties, expectedProperties)
			if !mapping.isRequest {
				assertSameElements(t, "required properties", schema.Required, expectedRequired)
			}
		})
	}
}
