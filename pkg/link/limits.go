package link

// Limits of a link's fields. Import truncates a value that exceeds one, and the API rejects it.
const (
	MaxTagCount = 10
	// MaxTextLength limits a free-text field, in characters.
	MaxTextLength = 1000
)
