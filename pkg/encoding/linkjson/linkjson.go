// Package linkjson encodes many links or events to the same bytes as package json does, but without reflection, which took a fifth of a batch create's time.
package linkjson

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// flushBytes is the size from which the buffer is written.
const flushBytes = 32 << 10

const typicalLinkBytes = 512

// Encoder buffers its output until Flush. TestEncoderMatchesPackageJSON fails if api.Link has a field that it lacks.
type Encoder struct {
	output io.Writer
	buffer []byte
	err    error
	// The links of a batch share their times, so the last one is kept in encoded form.
	lastTime     time.Time
	lastTimeText []byte
}

// NewEncoder returns an encoder that writes to output.
func NewEncoder(output io.Writer) *Encoder {
	return &Encoder{output: output, buffer: make([]byte, 0, typicalLinkBytes)}
}

// WriteLine writes any value, and a newline. Invalid UTF-8 is replaced.
func (e *Encoder) WriteLine(value any) error {
	switch value := value.(type) {
	case api.Results:
		e.appendResults(value.Results)
	case api.Page:
		e.appendPage(value)
	case *api.Link:
		e.appendLink(value)
	case api.EventPage:
		e.appendEventPage(value)
	case api.Delivery:
		e.appendText(`{"events":`)
		e.appendEvents(value.Events)
		e.appendText("}")
	case *api.Event:
		e.appendEvent(value)
	default:
		e.appendValue("", value)
	}
	e.appendText("\n")
	return e.flushBuffer(flushBytes)
}

// Flush writes the buffer.
func (e *Encoder) Flush() error { return e.flushBuffer(1) }

func (e *Encoder) appendResults(results []api.Result) {
	e.appendText(`{"results":[`)
	for i := range results {
		e.appendSeparator(i)
		e.appendNumber(`{"status":`, int64(results[i].Status))
		if results[i].Link != nil {
			e.appendText(`,"link":`)
			e.appendLink(results[i].Link)
		}
		if results[i].Error != nil {
			e.appendValue(`,"error":`, results[i].Error)
		}
		if e.appendText("}"); e.flushBuffer(flushBytes) != nil {
			return
		}
	}
	e.appendText("]}")
}

func (e *Encoder) appendPage(page api.Page) {
	e.appendText(`{"links":[`)
	for i := range page.Links {
		e.appendSeparator(i)
		if e.appendLink(&page.Links[i]); e.flushBuffer(flushBytes) != nil {
			return
		}
	}
	e.appendText("]")
	e.appendOptionalString(`,"next_cursor":`, page.NextCursor)
	e.appendText("}")
}

// flushBuffer writes the buffer if it has minBytes, and returns the first error of the encoder.
func (e *Encoder) flushBuffer(minBytes int) error {
	if len(e.buffer) >= minBytes && e.err == nil {
		_, e.err = e.output.Write(e.buffer)
		e.buffer = e.buffer[:0]
	}
	return e.err
}

func (e *Encoder) appendLink(l *api.Link) {
	e.appendString(`{"code":`, l.Code)
	e.appendString(`,"short_url":`, l.ShortURL)
	e.appendOptionalString(`,"domain":`, l.Domain)
	e.appendOptionalString(`,"alias":`, l.Alias)
	e.appendFields(&l.Fields)
	e.appendString(`,"state":`, l.State)
	e.appendOptionalString(`,"effective_url":`, l.EffectiveURL)
	e.appendFlag(`,"has_password":true`, l.HasPassword)
	e.appendFlag(`,"blocked":true`, l.Blocked)
	e.appendString(`,"workspace":`, l.Workspace)
	e.appendTime(`,"created_at":`, l.CreatedAt)
	e.appendString(`,"created_by":`, l.CreatedBy)
	e.appendTime(`,"updated_at":`, l.UpdatedAt)
	e.appendNumber(`,"version":`, l.Version)
	if l.Clicks != nil {
		e.appendNumber(`,"clicks":`, *l.Clicks)
	}
	e.appendOptionalTime(`,"first_clicked_at":`, l.FirstClickedAt)
	e.appendOptionalTime(`,"last_clicked_at":`, l.LastClickedAt)
	e.appendOptionalString(`,"password_hash":`, l.PasswordHash)
	if l.Used != 0 {
		e.appendNumber(`,"used":`, l.Used)
	}
	e.appendText("}")
}

func (e *Encoder) appendFields(f *api.Fields) {
	e.appendString(`,"url":`, f.URL)
	e.appendOptionalString(`,"title":`, f.Title)
	e.appendTags(f.Tags)
	e.appendOptionalString(`,"ref":`, f.Ref)
	e.appendOptionalTime(`,"starts_at":`, f.StartsAt)
	e.appendOptionalTime(`,"expires_at":`, f.ExpiresAt)
	e.appendFlag(`,"disabled":true`, f.Disabled)
	if f.Redirect != 0 {
		e.appendNumber(`,"redirect":`, int64(f.Redirect))
	}
	if f.CacheSeconds != nil {
		e.appendNumber(`,"cache_seconds":`, int64(*f.CacheSeconds))
	}
	e.appendFlag(`,"forward_query":true`, f.ForwardQuery)
	if f.MaxClicks != nil {
		e.appendNumber(`,"max_clicks":`, *f.MaxClicks)
	}
	if len(f.Rules) > 0 {
		e.appendValue(`,"rules":`, f.Rules)
	}
}

func (e *Encoder) appendTags(tags []string) {
	if len(tags) > 0 {
		e.appendText(`,"tags":[`)
		for i, tag := range tags {
			e.appendSeparator(i)
			e.appendString("", tag)
		}
		e.appendText("]")
	}
}

func (e *Encoder) appendText(text string) { e.buffer = append(e.buffer, text...) }

func (e *Encoder) appendSeparator(index int) { e.appendFlag(",", index > 0) }

func (e *Encoder) appendFlag(text string, isSet bool) {
	if isSet {
		e.appendText(text)
	}
}

func (e *Encoder) appendString(prefix, value string) {
	// Its only error reports invalid UTF-8, which it has replaced.
	e.buffer, _ = jsontext.AppendQuote(append(e.buffer, prefix...), value)
}

func (e *Encoder) appendOptionalString(prefix, value string) {
	if value != "" {
		e.appendString(prefix, value)
	}
}

func (e *Encoder) appendNumber(prefix string, value int64) {
	e.buffer = strconv.AppendInt(append(e.buffer, prefix...), value, 10)
}

func (e *Encoder) appendTime(prefix string, value time.Time) {
	if e.lastTimeText == nil || !value.Equal(e.lastTime) {
		e.lastTime, e.lastTimeText = value, append(value.AppendFormat(append(e.lastTimeText[:0], '"'), time.RFC3339Nano), '"')
	}
	e.buffer = append(append(e.buffer, prefix...), e.lastTimeText...)
}

func (e *Encoder) appendOptionalTime(prefix string, value time.Time) {
	if !value.IsZero() {
		e.appendTime(prefix, value)
	}
}

// appendValue uses package json for a value that has no encoder here.
func (e *Encoder) appendValue(prefix string, value any) {
	text, err := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	e.buffer, e.err = append(append(e.buffer, prefix...), text...), errors.Join(e.err, err)
}
