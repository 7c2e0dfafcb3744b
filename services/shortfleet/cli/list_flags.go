package cli

// ListFlags holds the flags that the lists of tags, keys, domains and blocks share.
type ListFlags struct {
	// SHORTFLEET_LIMIT is for the list of links, and must not shorten these.
	Limit uint32 `env:"-" placeholder:"N" help:"The maximum number to show. By default, all."`
}
