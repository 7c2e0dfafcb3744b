package tabletest

import (
	"errors"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func testGetOfSeveralKeysStopsAtTheReadLimit(s suite) {
	keys := []table.Key{s.newKey("a"), s.newKey("b")}
	for _, key := range keys {
		s.putRows(table.Put{Key: key, Value: []byte("value"), WriteTimestamp: 1})
	}
	for _, test := range []struct {
		keyCount, maxBytes int
		expectedErr        error
	}{{2, 10, nil}, {2, 9, table.ErrReadLimit}, {1, 0, nil}} {
		if _, err := s.driver.Get(table.WithReadLimit(s.Context(), test.maxBytes), keys[:test.keyCount]...); !errors.Is(err, test.expectedErr) {
			s.Errorf("%d keys within %d bytes: error = %v, expected %v", test.keyCount, test.maxBytes, err, test.expectedErr)
		}
	}
}
