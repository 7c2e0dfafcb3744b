package httpapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"net"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkjson"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

// responseChunkBytes is the unit in which a large response is allocated and reserved. One buffer would be copied each time it grew.
const responseChunkBytes = 32 << 10

// finishResponse encodes the value that the route gave to writeJSON, if any. It then reduces
// the request's reservation to the response's size, and keeps that until the response has been sent.
func (r *request) finishResponse(ctx context.Context) error {
	reserveMemory := func(totalBytes int) error { return r.memory.GrowTo(ctx, totalBytes) }
	var responseBytes int
	if value := r.responseValue; value != nil {
		r.responseValue = nil
		body := &responseBody{response: &r.http.Response, reserveMemory: reserveMemory}
		if err := encodeJSON(body, value); err != nil {
			return err
		}
		responseBytes = body.attachChunks()
	} else if !r.http.Response.IsBodyStream() {
		responseBytes = len(r.http.Response.Body())
		if err := reserveMemory(responseBytes); err != nil {
			return err
		}
	}
	if r.holdsResponseMemory = r.memory.ShrinkTo(ctx, responseBytes); r.holdsResponseMemory {
		httpserver.AfterResponse(r.http, r.memory.Release)
	}
	return nil
}

// encodeJSON streams value to output, so that a large response is never in memory twice.
func encodeJSON(output io.Writer, value any) error {
	switch value.(type) {
	case api.Results, api.Page, api.EventPage, *api.Link:
		encoder := linkjson.NewEncoder(output)
		if err := encoder.WriteLine(value); err != nil {
			return err
		}
		return encoder.Flush()
	}
	// A problem's detail may quote bytes of the request that are not UTF-8.
	if err := json.MarshalWrite(output, value, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(output, "\n")
	return err
}

// responseBody writes a small body to the connection's reusable buffer, and a large one to chunks.
type responseBody struct {
	response      *fasthttp.Response
	reserveMemory func(totalBytes int) error
	chunks        net.Buffers
	byteCount     int
	// allocatedBytes is the capacity of chunks.
	allocatedBytes int
}

func (b *responseBody) Write(p []byte) (int, error) {
	if b.byteCount += len(p); b.byteCount <= httpserver.MaxReusedBodyBytes {
		b.response.AppendBody(p)
		return len(p), nil
	}
	if b.chunks == nil {
		b.chunks = net.Buffers{bytes.Clone(b.response.Body())}
		b.allocatedBytes = cap(b.chunks[0])
	}
	for rest := p; len(rest) > 0; {
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(rest), cap(*last)-len(*last))
		if *last, rest = append(*last, rest[:n]...), rest[n:]; len(rest) > 0 {
			b.allocatedBytes += responseChunkBytes
			if err := b.reserveMemory(b.allocatedBytes); err != nil {
				return len(p) - len(rest), err
			}
			b.chunks = append(b.chunks, make([]byte, 0, responseChunkBytes))
		}
	}
	return len(p), nil
}

// attachChunks makes the chunks, if there are any, the response's body. It returns their capacity.
func (b *responseBody) attachChunks() (allocatedBytes int) {
	if b.chunks != nil {
		b.response.SetBodyStream(new(b.chunks), b.byteCount)
	}
	return b.allocatedBytes
}
