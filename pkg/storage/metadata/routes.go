package metadata

import (
	"strings"
	"unsafe"

	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// DomainKey returns the key of a domain's record. A path segment matches in any letter case, as a host does.
func DomainKey(name string) store.MetadataKey {
	return store.MetadataKey{Kind: store.Domains, ID: strings.ToLower(name)}
}

// HasDomains reports whether there is any custom domain.
func (r *Replica) HasDomains() bool { return r.domains.recordCount.Load() > 0 }

// RouteRequest is RouteExactly for a visitor's request: it also resolves "www." before a custom domain to that domain.
func (r *Replica) RouteRequest(host, path string) (domain *store.Domain, remainingPath string) {
	const prefix = "www."
	domain, remainingPath = r.RouteExactly(host, path)
	if domain != nil || len(host) <= len(prefix) || !strings.EqualFold(host[:len(prefix)], prefix) {
		return domain, remainingPath
	}
	// The default domain may be www.example.com beside the custom domain example.com. Until a writer
	// has registered its host, any host may be the default domain.
	if r.defaultHosts.recordCount.Load() == 0 || r.defaultHosts.getRecord(strings.ToLower(host)) != nil {
		return nil, path
	}
	return r.RouteExactly(host[len(prefix):], path)
}

// RouteExactly returns the longest custom domain that matches a host and a path without its first slash,
// or nil for the default domain. It allocates nothing, and retains neither string.
func (r *Replica) RouteExactly(host, path string) (domain *store.Domain, remainingPath string) {
	segment, afterSegment, _ := strings.Cut(path, "/")
	var buffer [320]byte
	if len(host) >= len(buffer) {
		return nil, path
	}
	if name := append(buffer[:0], host...); segment != "" && len(name)+1+len(segment) <= len(buffer) {
		if domain := r.lookupDomain(append(append(name, '/'), segment...)); domain != nil {
			return domain, afterSegment
		}
	}
	return r.lookupDomain(buffer[:len(host)]), path
}

// lookupDomain converts name to lower case in place.
func (r *Replica) lookupDomain(name []byte) *store.Domain {
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			name[i] += 'a' - 'A'
		}
	}
	// The lookup does not retain the string, and a copy of over 32 bytes would be allocated.
	return r.domains.getRecord(unsafe.String(unsafe.SliceData(name), len(name))).GetDomain()
}

// FallsBackToDefault reports whether domain is a retired host, which also serves the default domain's minted codes.
func FallsBackToDefault(domain *store.Domain) bool {
	return domain.GetRetired() && !strings.Contains(domain.Name, "/")
}
