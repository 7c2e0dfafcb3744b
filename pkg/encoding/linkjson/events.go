package linkjson

import (
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func (e *Encoder) appendEventPage(page api.EventPage) {
	e.appendText(`{"events":`)
	e.appendEvents(page.Events)
	e.appendString(`,"next_cursor":`, page.NextCursor)
	e.appendBool(`,"has_more":`, page.HasMore)
	e.appendText("}")
}

func (e *Encoder) appendEvents(events []api.Event) {
	e.appendText("[")
	for i := range events {
		e.appendSeparator(i)
		if e.appendEvent(&events[i]); e.flushBuffer(flushBytes) != nil {
			return
		}
	}
	e.appendText("]")
}

func (e *Encoder) appendEvent(event *api.Event) {
	e.appendString(`{"id":`, event.ID)
	e.appendString(`,"type":`, event.Type)
	e.appendTime(`,"time":`, event.Time)
	e.appendString(`,"link":{"code":`, event.Link.Code)
	e.appendOptionalString(`,"domain":`, event.Link.Domain)
	e.appendString(`,"short_url":`, event.Link.ShortURL)
	e.appendOptionalString(`,"ref":`, event.Link.Ref)
	e.appendTags(event.Link.Tags)
	if event.Link.Version != 0 {
		e.appendNumber(`,"version":`, event.Link.Version)
	}
	e.appendText("}")
	if click := event.Click; click != nil {
		e.appendBool(`,"click":{"first":`, click.First)
		e.appendBool(`,"bot":`, click.Bot)
		e.appendOptionalString(`,"country":`, click.Country)
		e.appendOptionalString(`,"referrer":`, click.Referrer)
		e.appendOptionalString(`,"device":`, click.Device)
		e.appendOptionalString(`,"browser":`, click.Browser)
		e.appendOptionalString(`,"system":`, click.System)
		e.appendText("}")
	}
	if event.Report != nil {
		e.appendValue(`,"report":`, event.Report)
	}
	e.appendText("}")
}

func (e *Encoder) appendBool(prefix string, value bool) {
	e.buffer = strconv.AppendBool(append(e.buffer, prefix...), value)
}
