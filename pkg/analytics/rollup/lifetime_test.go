package rollup

import "testing"

func FuzzDecodeLifetimeAgreesWithTheGeneratedDecoder(f *testing.F) {
	encoded, err := (&Rollup{Position: 9, Day: 20_000, Slots: []uint64{1, 2, 3}, Labels: []string{"cIN"}, Lifetime: 300, HiddenFrom: 20_400, FirstClickTime: 1e12, LastClickOffset: 7}).MarshalVT()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(encoded)
	f.Add(encoded[:len(encoded)-1])
	f.Fuzz(func(t *testing.T, data []byte) {
		var decoded Rollup
		actual, err := DecodeLifetime(data)
		if err != nil || decoded.UnmarshalVT(data) != nil {
			return
		}
		if expected := (Lifetime{decoded.Lifetime, decoded.FirstClickTime, decoded.FirstClickTime + decoded.LastClickOffset}); actual != expected {
			t.Errorf("DecodeLifetime returned %d, expected %d", actual, expected)
		}
	})
}

func TestDecodeLifetimeRejectsATruncatedRollup(t *testing.T) {
	if lifetime, err := DecodeLifetime([]byte{lifetimeFieldNumber << 3, 0x80}); err == nil {
		t.Errorf("DecodeLifetime returned %d, expected an error", lifetime)
	}
}

func TestLifetimeHasTheEarliestAndTheLatestTimeUnlessFormat1CountedAClick(t *testing.T) {
	for _, c := range []struct{ initial, expected Lifetime }{{Lifetime{}, Lifetime{3, 10, 30}}, {Lifetime{Clicks: 5}, Lifetime{8, 0, 30}}} {
		actual := c.initial
		for _, clickMillis := range []int64{20, 30, 10} {
			actual.AddClick(clickMillis)
			// This is the row of a partition that has only clicks by bots.
			actual.AddLifetime(Lifetime{})
		}
		if actual != c.expected {
			t.Errorf("%v became %v, expected %v", c.initial, actual, c.expected)
		}
	}
}
