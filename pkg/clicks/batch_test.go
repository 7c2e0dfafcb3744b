package clicks

import (
	"strings"
	"testing"
)

func encodeOneClick(t *testing.T, modify func(*Batch)) []byte {
	t.Helper()
	batch := &Batch{
		Texts: []string{"", "w"}, BaseTime: minClickMillis, Links: []string{"abc"}, Owners: []uint32{1}, Delays: []int64{0}, Visitors: []uint32{7},
		Agents: []uint32{0}, Referrers: []uint32{0}, Countries: []uint32{0}, Rules: []uint32{0}, EraseDays: []uint32{0},
	}
	modify(batch)
	data, err := batch.MarshalVT()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestDecodeAcceptsAValidBatchAndAnEmptyMessage(t *testing.T) {
	var batch Batch
	if err := batch.Decode(encodeOneClick(t, func(*Batch) {})); err != nil || len(batch.Links) != 1 {
		t.Errorf("Decode returned %v with %d clicks, expected nil with 1", err, len(batch.Links))
	}
	if err := batch.Decode(nil); err != nil || len(batch.Links) != 0 {
		t.Errorf("Decode(nil) returned %v with %d clicks, expected nil with 0", err, len(batch.Links))
	}
}

func TestDecodeNamesTheCheckThatFailed(t *testing.T) {
	for expected, modify := range map[string]func(*Batch){
		"len(Agents) is 0, expected len(Links) = 1":            func(b *Batch) { b.Agents = nil },
		"len(Delays) is 2, expected len(Links) = 1":            func(b *Batch) { b.Delays = []int64{0, 0} },
		"len(RuleIds) is 2, expected at most len(Links) = 1":   func(b *Batch) { b.RuleIds = []uint32{1, 2} },
		"len(LinkIds) is 2, expected at most len(Links) = 1":   func(b *Batch) { b.LinkIds = []uint64{1, 2} },
		"len(ZoneOffsets) is 2, expected at most":              func(b *Batch) { b.ZoneOffsets = []int32{1, 2} },
		"ZoneOffsets[0] is 57, expected -56 to 56":             func(b *Batch) { b.ZoneOffsets = []int32{57} },
		"ZoneOffsets[0] moves the time 86400000 before":        func(b *Batch) { b.ZoneOffsets = []int32{-1} },
		"Texts[1] is not valid UTF-8":                          func(b *Batch) { b.Texts[1] = "\xff" },
		"Countries[0] is 2, expected less than len(Texts) = 2": func(b *Batch) { b.Countries[0] = 2 },
		"Links[0] is empty":                                    func(b *Batch) { b.Links[0] = "" },
		`Links[0] starts with the reserved prefix "#"`:         func(b *Batch) { b.Links[0] = "#w" },
		"Links[0] is not valid UTF-8":                          func(b *Batch) { b.Links[0] = "\xff" },
		"BaseTime+Delays[0] is 86399999, expected":             func(b *Batch) { b.Delays[0] = -1 },
		"BaseTime+Delays[0] is 43200000000001, expected":       func(b *Batch) { b.BaseTime = maxClickMillis + 1 },
	} {
		if err := new(Batch).Decode(encodeOneClick(t, modify)); err == nil || !strings.HasPrefix(err.Error(), "invalid click batch: "+expected) {
			t.Errorf("Decode returned %v, expected %q", err, expected)
		}
	}
}
