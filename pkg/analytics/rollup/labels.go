package rollup

// Dimension identifies a breakdown. A label is a Dimension byte followed by a value, such as "cIN" for clicks from India.
type Dimension = byte

// The dimensions. Referrers, Links and Tags have unbounded sets of values, and are pruned.
const (
	Countries Dimension = 'c'
	Referrers Dimension = 'r'
	Devices   Dimension = 'd'
	Browsers  Dimension = 'b'
	Systems   Dimension = 's'
	Rules     Dimension = 'x'
	Links     Dimension = 'l'
	// Tags counts a link's clicks by the tags that it had, for the top links of a tag. A value is the result of HashTag.
	Tags Dimension = 't'
)

// labelOverheadBytes is the approximate memory of a label in a LabelTable, excluding its text.
const labelOverheadBytes = 64

// LabelID identifies a label in a LabelTable. Zero means no label.
type LabelID uint32

// LabelTable interns the labels of many accumulators. These then hold no strings, so they are small
// and the garbage collector does not scan their counters. It is not safe for concurrent use.
type LabelTable struct {
	ids map[string]LabelID
	// labels and dimensions are indexed by LabelID.
	labels     []string
	dimensions []Dimension
	sizeBytes  int

	// Scratch buffers, shared by the accumulators to avoid allocations.
	scratchLabel    []byte
	scratchCounters []labelCounter
	scratchRollup   Rollup
}

// NewLabelTable returns an empty table.
func NewLabelTable() *LabelTable {
	return &LabelTable{ids: map[string]LabelID{}, labels: []string{""}, dimensions: []Dimension{0}}
}

// InternLabel returns the ID of value in dimension. An empty value means "other". It does not retain value.
func (t *LabelTable) InternLabel(dimension Dimension, value string) LabelID {
	t.scratchLabel = append(append(t.scratchLabel[:0], dimension), value...)
	id, ok := t.ids[string(t.scratchLabel)]
	if !ok {
		label := string(t.scratchLabel)
		id = LabelID(len(t.labels))
		t.ids[label] = id
		t.labels, t.dimensions = append(t.labels, label), append(t.dimensions, dimension)
		t.sizeBytes += labelOverheadBytes + len(label)
	}
	return id
}

// LookupValue returns the value for which InternLabel returned id.
func (t *LabelTable) LookupValue(id LabelID) string { return t.labels[id][1:] }

// SizeBytes returns the approximate memory of the table. Labels are never removed, so it only grows.
func (t *LabelTable) SizeBytes() int { return t.sizeBytes }

// IsFull reports whether half of the IDs are in use, at which point the caller must replace the table.
// The other half is enough for the labels of any one batch and of the rollups that it loads.
func (t *LabelTable) IsFull() bool { return len(t.labels) > 1<<(labelIDBits-1) }
