package httpapi

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/apperror"
)

func TestResponseBodyKeepsItsBytesAndReservesThem(t *testing.T) {
	for seed := range uint64(50) {
		random, source := rand.New(rand.NewPCG(seed, 0)), rand.NewChaCha8([32]byte{})
		var expected []byte
		var reservedBytes int
		body := &responseBody{response: new(fasthttp.Response), reserveMemory: func(totalBytes int) error {
			reservedBytes = totalBytes
			return nil
		}}
		for range random.IntN(20) {
			piece := make([]byte, random.IntN(1<<random.IntN(18)))
			_, _ = source.Read(piece)
			expected = append(expected, piece...)
			if n, err := body.Write(piece); n != len(piece) || err != nil {
				t.Fatalf("seed %d: Write returned %d, %v; expected %d", seed, n, err, len(piece))
			}
		}
		body.attachChunks()
		if !bytes.Equal(body.response.Body(), expected) || len(expected) > max(reservedBytes, responseChunkBytes) {
			t.Errorf("seed %d: the body has %d bytes with %d reserved; expected the %d written", seed, len(body.response.Body()), reservedBytes, len(expected))
		}
	}
}

func TestEncodingStopsWithTheReservationError(t *testing.T) {
	overloaded := apperror.Unavailable.Errorf("no memory")
	body := &responseBody{response: new(fasthttp.Response), reserveMemory: func(int) error { return overloaded }}
	if err := encodeJSON(body, make([]int, 100_000)); apperror.Classify(err) != overloaded {
		t.Errorf("the error is %v, expected %v", err, overloaded)
	}
}

func TestCanceledBatchIsNotDecoded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := decodeBatchOf(ctx, []byte(`{"links":[{}`+strings.Repeat(",{}", 99)+`]}`), decodeRow); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v, expected %v", err, context.Canceled)
	}
}
