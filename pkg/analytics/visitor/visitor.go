// Package visitor determines the address, country and language of the client that sent a request.
package visitor

import (
	"bytes"
	"fmt"
	"iter"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/oschwald/maxminddb-golang/v2"
	"github.com/puzpuzpuz/xsync/v4"
	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

// Config holds the flags that determine a visitor's address and country.
type Config struct {
	TrustedProxies []string `name:"trusted-proxies" default:"127.0.0.0/8,::1" placeholder:"CIDR" help:"Peers whose X-Forwarded-For and country header are trusted. Empty for none."`
	GeoIPDB        string   `name:"geoip-db" placeholder:"FILE" help:"An MMDB file that maps addresses to countries, such as GeoLite2 Country or DB-IP Lite."`
	CountryHeader  string   `name:"country-header" placeholder:"NAME" help:"A header in which a trusted CDN sends the country, such as CF-IPCountry."`
}

// HasCountrySource reports whether a database or a header is configured.
func (c Config) HasCountrySource() bool { return c.GeoIPDB != "" || c.CountryHeader != "" }

// Visitor is the client that sent a request.
type Visitor struct {
	Addr netip.Addr
	// UntrustedAddr is the last address in X-Forwarded-For, if an untrusted peer sent that header.
	UntrustedAddr netip.Addr
	// Country is set if a trusted proxy sent the country header.
	Country Country
}

// Locator determines the address and country of visitors. It is safe for concurrent use.
type Locator struct {
	trustedProxies []netip.Prefix
	countryHeader  string
	geoIPDB        *maxminddb.Reader
	// countryByOffset caches the decoded records of geoIPDB.
	countryByOffset *xsync.Map[uintptr, Country]
	// UntrustedHeaderCount counts the requests whose X-Forwarded-For was ignored because the peer is not trusted.
	UntrustedHeaderCount atomic.Uint64
}

// New validates config and loads the GeoIP database.
func New(config Config) (*Locator, error) {
	l := &Locator{countryHeader: config.CountryHeader, countryByOffset: xsync.NewMap[uintptr, Country]()}
	for _, text := range config.TrustedProxies {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		prefix, err := netip.ParsePrefix(text)
		if addr, addrErr := netip.ParseAddr(text); addrErr == nil {
			prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
		}
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxies: %q is neither an address nor a network such as 10.0.0.0/8", text)
		}
		l.trustedProxies = append(l.trustedProxies, prefix)
	}
	if config.GeoIPDB != "" {
		// Do not mmap the file: an updater that rewrites it in place would crash the process.
		content, err := os.ReadFile(config.GeoIPDB)
		if err == nil {
			l.geoIPDB, err = maxminddb.OpenBytes(content)
		}
		if err != nil {
			return nil, fmt.Errorf("--geoip-db: %w", err)
		}
	}
	return l, nil
}

func (l *Locator) isTrustedProxy(addr netip.Addr) bool {
	for _, prefix := range l.trustedProxies {
		if prefix.Contains(addr) {
			return true
		}
	}
	return false
}

// IdentifyVisitor returns the visitor of a request from peer. It uses the forwarding headers only if peer is a trusted proxy.
func (l *Locator) IdentifyVisitor(peer netip.Addr, header *fasthttp.RequestHeader) Visitor {
	v, isPeerTrusted := Visitor{Addr: peer}, l.isTrustedProxy(peer)
	if isPeerTrusted && l.countryHeader != "" {
		v.Country = parseCountry(header.Peek(l.countryHeader))
	}
	lines := header.PeekAll(fasthttp.HeaderXForwardedFor)
	if len(lines) > 0 && !isPeerTrusted {
		l.UntrustedHeaderCount.Add(1)
		v.UntrustedAddr, _ = cutLastAddress(lines[len(lines)-1])
		return v
	}
	// Stop at the first address outside l.trustedProxies: earlier entries can be forged.
	for v.Addr = range iterateForwardedAddrs(lines) {
		if !l.isTrustedProxy(v.Addr) {
			break
		}
	}
	return v
}

// isInternalAddr reports whether addr is inside the operator's network, where it is most likely a proxy's.
func isInternalAddr(addr netip.Addr) bool {
	carrierGradeNAT := netip.PrefixFrom(netip.AddrFrom4([4]byte{100, 64}), 10)
	return !addr.IsGlobalUnicast() || addr.IsPrivate() || carrierGradeNAT.Contains(addr)
}

// IdentifyPublicClient returns the nearest hop of a request that is neither a trusted proxy nor internal, or the zero Visitor.
// That hop may be a CDN, so UntrustedAddr is the client that it claims to forward.
func (l *Locator) IdentifyPublicClient(peer netip.Addr, header *fasthttp.RequestHeader) Visitor {
	var v Visitor
	if !isInternalAddr(peer) && !l.isTrustedProxy(peer) {
		v.Addr = peer
	}
	for hop := range iterateForwardedAddrs(header.PeekAll(fasthttp.HeaderXForwardedFor)) {
		if v.Addr.IsValid() {
			v.UntrustedAddr = hop
			break
		}
		if !isInternalAddr(hop) && !l.isTrustedProxy(hop) {
			v.Addr = hop
		}
	}
	return v
}

// iterateForwardedAddrs yields the entries of X-Forwarded-For from right to left, until one is not an IP address.
func iterateForwardedAddrs(lines [][]byte) iter.Seq[netip.Addr] {
	return func(yield func(netip.Addr) bool) {
		for _, line := range slices.Backward(lines) {
			for len(line) > 0 {
				var hop netip.Addr
				if hop, line = cutLastAddress(line); !hop.IsValid() || !yield(hop) {
					return
				}
			}
		}
	}
}

// cutLastAddress splits an X-Forwarded-For value at its last comma. addr is invalid if the last entry is not an IP address.
func cutLastAddress(line []byte) (addr netip.Addr, rest []byte) {
	comma := bytes.LastIndexByte(line, ',')
	hop := bytes.TrimSpace(line[comma+1:])
	text := httpserver.UnsafeString(hop)
	addr, err := netip.ParseAddr(text)
	if err != nil {
		withPort, _ := netip.ParseAddrPort(text)
		addr = withPort.Addr()
	}
	return addr.Unmap().WithZone(""), line[:max(comma, 0)]
}

// ToClientAddr returns the rate-limit key of addr: an IPv4 address itself, or the /64 prefix that one IPv6 subscriber is assigned.
func ToClientAddr(addr netip.Addr) netip.Addr {
	if !addr.Is6() {
		return addr
	}
	prefix, _ := addr.Prefix(64)
	return prefix.Addr()
}
