package store

import (
	"bytes"
	"slices"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
)

func TestEditKeepsUnknownFields(t *testing.T) {
	s, _ := openEmptyStore(t)
	unknownField := []byte("\xa2\x06\x05later") // field 100
	putRow(t, s, newCodeRowKey("c"), slices.Concat(encodeMessage(&link.Link{Code: "c"}), unknownField))
	editLink(t, s, "c", func(l *link.Link) { l.Title = "t" })
	if record, _, _ := s.GetRecord(t.Context(), "c"); !bytes.HasSuffix(record, unknownField) {
		t.Errorf("record = %q, expected the suffix %q", record, unknownField)
	}
}

func TestCorruptRecordIsAnInternalError(t *testing.T) {
	s, _ := openEmptyStore(t)
	putRow(t, s, newCodeRowKey("c"), []byte{0xff})
	_, err := s.GetLinks(t.Context(), "c")
	assertErrorClass(t, err, apperror.Internal, "", "")
	putRow(t, s, newNameClaimRowKey(NameClaimKey("", "sale")), []byte{0xff})
	assertErrorClass(t, createLink(t, s, newAlias("sale")).Err, apperror.Internal, "", "")
}
