package clickstream

import (
	"bytes"
	"encoding/binary"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/dchest/siphash"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

const (
	// A batch is queued when it reaches targetBatchBytes, which leaves room under MaxMessageBytes for any one click.
	targetBatchBytes = 256 << 10
	// The approximate encoded sizes of a click and of an element of Texts, excluding their strings.
	clickOverheadBytes = 32
	textOverheadBytes  = 3
)

// batchBuilder builds the current batch of one partitionBuffer.
type batchBuilder struct {
	clicks.Batch
	textIndexes    map[string]uint32
	estimatedBytes int
	// statsKeyBytes backs the strings in Links, so that encoding the batch reads contiguous memory.
	statsKeyBytes []byte
}

func (b *batchBuilder) reset() {
	b.Clear()
	clear(b.textIndexes)
	b.Texts, b.estimatedBytes, b.statsKeyBytes = append(b.Texts, ""), 0, b.statsKeyBytes[:0]
}

// internText returns the index of text in b.Texts, and appends it if it is missing.
func internText[T string | []byte](b *batchBuilder, text T) uint32 {
	if len(text) == 0 {
		return 0
	}
	index, ok := b.textIndexes[string(text)]
	if !ok {
		textCopy := string(text)
		index = uint32(len(b.Texts))
		b.textIndexes[textCopy] = index
		// Protobuf strings must be valid UTF-8, and headers need not be.
		b.Texts = append(b.Texts, strings.ToValidUTF8(textCopy, "?"))
		b.estimatedBytes += len(text) + textOverheadBytes
	}
	return index
}

// appendClick appends one value to each column. The visitor's address is not among them.
func (b *batchBuilder) appendClick(click *Click, zoneOffset time.Duration, visitorHash uint32, country visitor.Country, userAgent, referrerHost []byte) {
	clickMillis := int64(click.Time) / 1000
	if len(b.Links) == 0 {
		b.BaseTime = clickMillis
	}
	var countryIndex uint32
	if country != (visitor.Country{}) {
		countryIndex = internText(b, country[:])
	}
	keyStart := len(b.statsKeyBytes)
	b.statsKeyBytes = append(b.statsKeyBytes, click.StatsKey...)
	b.Links = append(b.Links, httpserver.UnsafeString(b.statsKeyBytes[keyStart:]))
	b.Owners = append(b.Owners, internText(b, string(click.Owner)))
	b.Delays = append(b.Delays, clickMillis-b.BaseTime)
	b.Visitors = append(b.Visitors, visitorHash)
	b.Agents = append(b.Agents, internText(b, userAgent))
	b.Referrers = append(b.Referrers, internText(b, referrerHost))
	b.Countries = append(b.Countries, countryIndex)
	b.Rules = append(b.Rules, uint32(click.Rule))
	b.EraseDays = append(b.EraseDays, uint32(click.PurgeDay))
	b.RuleIds = setOptionalValue(b.RuleIds, len(b.Links)-1, click.RuleID)
	b.LinkIds = setOptionalValue(b.LinkIds, len(b.Links)-1, click.LinkID)
	b.ZoneOffsets = setOptionalValue(b.ZoneOffsets, len(b.Links)-1, int32(zoneOffset/rollup.SlotDuration))
	b.estimatedBytes += len(click.StatsKey) + clickOverheadBytes
}

// setOptionalValue sets a column whose trailing zeros are omitted. index is at least len(column).
func setOptionalValue[T int32 | uint32 | uint64](column []T, index int, value T) []T {
	if value == 0 {
		return column
	}
	for len(column) < index {
		column = append(column, 0)
	}
	return append(column, value)
}

// hashLink is equal for the links of one block of IDs, so that one aggregator writes the block's rollups.
func hashLink(click *Click) uint64 {
	if click.LinkID == 0 {
		return xxhash.Sum64String(string(click.StatsKey))
	}
	var block [8]byte
	binary.LittleEndian.PutUint64(block[:], click.LinkID/link.IDsPerBlock)
	return xxhash.Sum64(block[:])
}

// addToBatches adds each click to the batch of its link's partition buffer, and queues the batches that become full.
func (r *Recorder) addToBatches(pending pendingClicks) {
	headers, zones := pending.headers, zoneOffsetCache{getTimeZone: r.config.GetTimeZone}
	for i := range pending.clicks {
		click := &pending.clicks[i]
		userAgent, referrer := headers[:click.userAgentLength], headers[click.userAgentLength:][:click.referrerLength]
		headers = headers[len(userAgent)+len(referrer):]

		buffer := r.buffers[0]
		if len(r.buffers) > 1 {
			buffer = r.buffers[hashLink(&click.Click)%uint64(len(r.buffers))]
		}
		zoneOffset := zones.getOffset(&click.Click)
		visitorHash, country := r.hashVisitor(&click.Click, zoneOffset, userAgent), r.config.LookupCountry(click.Visitor)
		buffer.builder.appendClick(&click.Click, zoneOffset, visitorHash, country, userAgent, parseReferrerHost(referrer))
		if buffer.builder.estimatedBytes >= targetBatchBytes {
			r.enqueueBatch(buffer)
		}
	}
}

// zoneOffsetCache remembers the last result of getOffset. An offset changes only at the start of a slot.
type zoneOffsetCache struct {
	getTimeZone func(workspace string) *time.Location
	owner       link.ClickOwner
	slot        int64
	offset      time.Duration
}

// getOffset returns the offset from UTC of the click's workspace. It travels in the batch, so that the click is counted on the day
// of its visitor key, and on the same day in a replay, even if the workspace has changed its zone since.
func (c *zoneOffsetCache) getOffset(click *Click) time.Duration {
	if slot := int64(click.Time) / rollup.SlotDuration.Microseconds(); click.Owner != c.owner || slot != c.slot {
		_, seconds := click.Time.Time().In(c.getTimeZone(click.Owner.Workspace())).Zone()
		c.owner, c.slot = click.Owner, slot
		// Only a historical offset needs rounding or clamping, but a wrong clock must not make the batch invalid.
		c.offset = min(max((time.Duration(seconds)*time.Second).Round(rollup.SlotDuration), -rollup.MaxZoneOffset), rollup.MaxZoneOffset)
	}
	return c.offset
}

func (r *Recorder) hashVisitor(click *Click, zoneOffset time.Duration, userAgent []byte) uint32 {
	var identity [24]byte
	*(*[16]byte)(identity[:]) = click.Visitor.Addr.As16()
	binary.LittleEndian.PutUint64(identity[16:], xxhash.Sum64(userAgent))
	key := r.visitorKeys.getKey(click.Time.Add(zoneOffset).Day())
	return uint32(siphash.Hash(key[0], key[1], identity[:]))
}

// parseReferrerHost returns the host of a Referer header, which it converts to lower case in place.
// The result is empty if the host is missing, invalid or truncated.
func parseReferrerHost(referrer []byte) []byte {
	_, host, _ := bytes.Cut(referrer, []byte("://"))
	if end := bytes.IndexAny(host, "/?#"); end >= 0 {
		host = host[:end]
	} else if len(referrer) == maxReferrerBytes {
		return nil
	}
	host, _, _ = bytes.Cut(host[bytes.LastIndexByte(host, '@')+1:], []byte(":"))
	for i, c := range host {
		switch {
		case 'A' <= c && c <= 'Z':
			host[i] += 'a' - 'A'
		case 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '.' || c == '-' || c == '_':
		default:
			return nil
		}
	}
	return bytes.TrimRight(host, ".")
}
