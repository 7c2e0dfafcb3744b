package cli

import (
	"bufio"
	"encoding/binary"
	"encoding/json/v2"
	"hash/maphash"
	"io"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// acceptedLinkBuckets takes 16 MiB, of which a small file touches few pages.
const acceptedLinkBuckets = 1 << 21

// acceptedLinks is a hash table of the links that a dry run has accepted. Its entries are in a temporary file, so its memory is fixed.
// An entry is an acceptedLinkHeader and the link's JSON.
type acceptedLinks struct {
	file   *temporaryFile
	writer *bufio.Writer
	seed   maphash.Seed
	// endOffsets has the offset after the header of each bucket's newest entry, or 0.
	endOffsets []int64
	sizeBytes  int64
}

type acceptedLink struct {
	Workspace string `json:"workspace"`
	*api.NewLink
}

type acceptedLinkHeader struct {
	NameHash uint64
	// PreviousOffset is the bucket's previous value of endOffsets.
	PreviousOffset, LinkBytes int64
}

func newAcceptedLinks() (*acceptedLinks, error) {
	file, err := createTemporaryFile()
	if err != nil {
		return nil, err
	}
	return &acceptedLinks{file: file, writer: bufio.NewWriterSize(file, 64<<10), seed: maphash.MakeSeed(), endOffsets: make([]int64, acceptedLinkBuckets)}, nil
}

func (a *acceptedLinks) addLink(name client.Name, linkJSON []byte) error {
	header := acceptedLinkHeader{NameHash: hashName(a.seed, name.Domain, name.Code), LinkBytes: int64(len(linkJSON))}
	bucket := &a.endOffsets[header.NameHash%acceptedLinkBuckets]
	header.PreviousOffset, *bucket = *bucket, a.sizeBytes+int64(binary.Size(header))
	a.sizeBytes = *bucket + header.LinkBytes
	if err := binary.Write(a.writer, binary.LittleEndian, header); err != nil {
		return err
	}
	_, err := a.writer.Write(linkJSON)
	return err
}

// findLinks returns the links that have name in any letter case. It skips the offsets in isIncluded, and adds the others.
func (a *acceptedLinks) findLinks(name client.Name, isIncluded map[int64]bool) (links []acceptedLink, err error) {
	if err := a.writer.Flush(); err != nil {
		return nil, err
	}
	var header acceptedLinkHeader
	nameHash, headerBytes := hashName(a.seed, name.Domain, name.Code), int64(binary.Size(header))
	for offset := a.endOffsets[nameHash%acceptedLinkBuckets]; offset != 0; offset = header.PreviousOffset {
		if err := binary.Read(io.NewSectionReader(a.file, offset-headerBytes, headerBytes), binary.LittleEndian, &header); err != nil {
			return nil, err
		}
		if header.NameHash != nameHash || isIncluded[offset] {
			continue
		}
		var l acceptedLink
		if err := json.UnmarshalRead(io.NewSectionReader(a.file, offset, header.LinkBytes), &l); err != nil {
			return nil, err
		}
		isIncluded[offset], links = true, append(links, l)
	}
	return links, nil
}

// resolvePath returns the link that the raw path in name.Code resolves to, or nil.
func (a *acceptedLinks) resolvePath(name client.Name) (*acceptedLink, error) {
	for code := range link.IterateCandidateCodes(name.Code) {
		links, err := a.findLinks(client.Name{Domain: name.Domain, Code: code}, map[int64]bool{})
		if err != nil {
			return nil, err
		}
		if index := slices.IndexFunc(links, func(l acceptedLink) bool { return l.Code == code || l.Alias != "" }); index >= 0 {
			return &links[index], nil
		}
	}
	return nil, nil //nolint:nilnil // A missing link is not an error.
}
