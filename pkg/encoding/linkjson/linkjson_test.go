package linkjson

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// fillRandomly sets most fields of value, at any depth, to a value other than zero.
func fillRandomly(random *rand.Rand, value reflect.Value) {
	if value.Kind() != reflect.Struct && random.IntN(4) == 0 {
		return
	}
	switch kind := value.Kind(); {
	case value.Type() == reflect.TypeFor[time.Time]():
		value.Set(reflect.ValueOf([]time.Time{{}, time.Unix(1e9, 0).UTC(), time.UnixMicro(random.Int64N(1 << 52)).UTC()}[random.IntN(3)]))
	case kind == reflect.Struct:
		for i := range value.NumField() {
			fillRandomly(random, value.Field(i))
		}
	case kind == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fillRandomly(random, value.Elem())
	case kind == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), random.IntN(4), 4))
		for i := range value.Len() {
			fillRandomly(random, value.Index(i))
		}
	case kind == reflect.String:
		value.SetString([]string{"plain", `"<\&>`, "é\u2028\n", "\xff"}[random.IntN(4)])
	case kind == reflect.Bool:
		value.SetBool(true)
	default:
		value.SetInt(random.Int64N(2000) - 1000)
	}
}

func TestEncoderMatchesPackageJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var results api.Results
		var page api.Page
		fillRandomly(random, reflect.ValueOf(&results).Elem())
		fillRandomly(random, reflect.ValueOf(&page).Elem())
		var events api.EventPage
		fillRandomly(random, reflect.ValueOf(&events).Elem())
		for _, value := range []any{results, page, events, api.Delivery{Events: events.Events}} {
			expected, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
			if err != nil {
				t.Fatal(err)
			}
			var actual bytes.Buffer
			encoder := NewEncoder(&actual)
			if err := errors.Join(encoder.WriteLine(value), encoder.Flush()); err != nil || actual.String() != string(expected)+"\n" {
				t.Fatalf("the JSON is %s, error %v; expected %s", &actual, err, expected)
			}
		}
	}
}
