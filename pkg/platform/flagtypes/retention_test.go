package flagtypes

import (
	"testing"
	"time"
)

func TestRetentionTakesDaysOrADuration(t *testing.T) {
	for text, expected := range map[string]time.Duration{
		"7": 168 * time.Hour, "30d": 720 * time.Hour, "36h": 36 * time.Hour, "2s": 2 * time.Second, "": 0, "0": 0, "-1h": 0, "1.5d": 0, "3651d": 0, "week": 0,
	} {
		var actual Retention
		if err := actual.UnmarshalText([]byte(text)); time.Duration(actual) != expected || (err != nil) != (expected == 0) {
			t.Errorf("%q is %v, error %v; expected %v", text, time.Duration(actual), err, expected)
		}
	}
}
