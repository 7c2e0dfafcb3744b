package store

import (
	"github.com/shortfleet/shortfleet/pkg/link"
)

// PendingLink is one row of a create request: an input of CreateLinks, and afterwards its result.
type PendingLink struct {
	// Link is the link to create, and afterwards the link to respond with.
	Link *link.Link
	// IsWritten is set by the caller if an earlier attempt has stored Link. CreateLinks also sets it for a named link that is stored.
	IsWritten bool

	// AlreadyExists is set if Link was created by another request or row.
	AlreadyExists bool
	Err           error
	// Record is the encoded minted link, if this attempt has sent it to the tables, even with an error.
	Record []byte

	state linkState
}

// linkState is the progress of a PendingLink within CreateLinks. A named link is one with an alias or an imported code.
//
//	minted link:  stateUnwrittenMinted → stateWrittenMinted
//	              stateUnwrittenMinted → stateDuplicate
//	named link:   stateUnclaimed → stateClaimed → stateWritten
//	              stateUnclaimed → stateWritten (an earlier attempt wrote it)
//
// Every state can also change to stateAlreadyExists or stateFailed, which are final.
type linkState int

const (
	stateUnwrittenMinted linkState = iota
	// stateWrittenMinted means that this attempt has stored the minted link, and so has not returned it to a client yet.
	stateWrittenMinted
	// stateDuplicate means that the row takes the result of an earlier row with the same fingerprint.
	stateDuplicate
	// stateUnclaimed means that the named link needs its name claim.
	stateUnclaimed
	// stateClaimed means that the name claim permits the named link, whose row is still to be written.
	stateClaimed
	// stateWritten means that a named link is stored, or that an earlier attempt stored a minted link.
	stateWritten
	// stateAlreadyExists means that the result is the link of another request or row.
	stateAlreadyExists
	stateFailed
)

// isCreating reports whether the row has created its own link, or still may.
func (s linkState) isCreating() bool {
	return s != stateDuplicate && s != stateAlreadyExists && s != stateFailed
}

// initializeState derives the state from the fields that the caller has set. From then on, the
// state decides each step, and the mark methods keep the exported fields consistent with it.
func (p *PendingLink) initializeState() {
	switch {
	case p.Err != nil:
		p.state = stateFailed
	case p.AlreadyExists:
		p.state = stateAlreadyExists
	case p.IsWritten:
		p.state = stateWritten
	case p.Link.Kind == link.Kind_KIND_MINTED:
		p.state = stateUnwrittenMinted
	default:
		p.state = stateUnclaimed
	}
}

func (p *PendingLink) markWritten() { p.state, p.IsWritten = stateWritten, true }

func (p *PendingLink) markAlreadyExists(existing *link.Link) {
	p.state, p.AlreadyExists, p.Link = stateAlreadyExists, true, existing
}

func (p *PendingLink) markFailed(err error) { p.state, p.Err = stateFailed, err }
