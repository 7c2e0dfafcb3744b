package webhook

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkjson"
)

const (
	messageIDBytes    = 16
	typicalEventBytes = 384
)

// message is the unit of delivery of Standard Webhooks.
type message struct {
	id   string
	body []byte
}

// newMessage derives the ID from the events, so it is the same in every attempt and process, and a receiver that
// skips a known ID loses no event. A replay changes the ID, because the receiver must not skip that.
func newMessage(w *Webhook, events []api.Event) (message, error) {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, w.Id, w.ReplayCount)
	for i := range events {
		_, _ = io.WriteString(hash, events[i].ID+"\n")
	}
	body := bytes.NewBuffer(make([]byte, 0, typicalEventBytes*len(events)))
	encoder := linkjson.NewEncoder(body)
	if err := encoder.WriteLine(api.Delivery{Events: events}); err != nil {
		return message{}, err
	}
	err := encoder.Flush()
	return message{id: fmt.Sprintf("msg_%x", hash.Sum(nil)[:messageIDBytes]), body: body.Bytes()}, err
}
