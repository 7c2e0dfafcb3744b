package linkfile

import (
	"io"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkjson"
)

// Link is an exported link.
type Link struct {
	api.Link
	// IsGateWithheld marks a gated link that was read without its password hash and its count of consumed clicks.
	// Import rejects it, because the imported link would lack its restriction.
	IsGateWithheld bool `json:"gate_withheld,omitzero"`
}

// Writer writes an export. Output is buffered until Flush.
type Writer interface {
	WriteLink(link *Link) error
	WriteMetadata(metadata Metadata) error
	Flush() error
}

// NewJSONWriter returns a Writer of JSON Lines: each link as the API returns it, and metadata as {"setting": ...}.
func NewJSONWriter(output io.Writer) Writer {
	return jsonWriter{linkjson.NewEncoder(output)}
}

type jsonWriter struct{ *linkjson.Encoder }

func (w jsonWriter) WriteLink(link *Link) error {
	if link.IsGateWithheld {
		return w.WriteLine(link)
	}
	return w.WriteLine(&link.Link)
}

func (w jsonWriter) WriteMetadata(metadata Metadata) error {
	return w.WriteLine(map[string]Metadata{fieldMetadata.String(): metadata})
}
