package redirector

import (
	"context"
	"errors"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

var errMissBudgetExhausted error = apperror.RateLimited.Errorf("the client has requested too many unknown codes")

// resolvePath returns the link that a path matches, or nil, and whether the path requests its preview.
func (r *Redirector) resolvePath(req *request, path string) (entry *linkcache.Entry, isPreview bool, err error) {
	if isASCII, hasSlash := scanASCIICode(path); isASCII {
		key := path
		if hasSlash || req.domain.Name != "" {
			key = r.buildLinkKey(req, req.domain.Name, path)
		}
		if entry := r.Links.GetIfValid(key, req.now.Steady); entry != nil && !entry.IsSuperseded {
			return entry, false, nil
		}
	}
	req.isBrowserFile = browserFilePattern.MatchString(path)
	resolution, err := link.Resolver[linkcache.Entry]{
		GetExactLink: func(domain, code string) (*linkcache.Entry, bool, error) { return r.getExactLink(req, domain, code) },
		GetAliasLink: func(domain, code string) (*linkcache.Entry, bool, error) { return r.getAliasLink(req, domain, code) },
		IsMinted:     func(entry *linkcache.Entry) bool { return entry.DecodeLink().Kind == link.Kind_KIND_MINTED },
	}.ResolvePath(req.domain.Name, path, metadata.FallsBackToDefault(req.domain))
	// After a failed lookup, neither "not found" nor a link of another domain is known to be correct.
	if err == nil && req.lookupErr != nil && (resolution.Link == nil || resolution.IsFallback) {
		return nil, false, req.lookupErr
	}
	if resolution.IsFallback {
		req.domain = r.defaultDomain
	}
	return resolution.Link, resolution.IsPreview, err
}

// scanASCIICode reports whether path needs no decoding, so that it is the first candidate code.
// A cache hit that goes through the resolver instead takes the handler 2.4 times as long.
func scanASCIICode(path string) (isASCII, hasSlash bool) {
	for i := range len(path) {
		if c := path[i]; (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' && c != '.' {
			if c != '/' {
				return false, false
			}
			hasSlash = true
		}
	}
	return true, hasSlash
}

// buildLinkKey is link.JoinKey without an allocation. The result is valid until the request's buffer is next used.
func (r *Redirector) buildLinkKey(req *request, domain, code string) string {
	buffer := link.AppendKey(r.getBuffer(req), domain, code)
	*req.buffer = buffer
	return httpserver.UnsafeString(buffer)
}

func (r *Redirector) getExactLink(req *request, domain, code string) (entry *linkcache.Entry, isFinal bool, err error) {
	// "/sale." falls back to "/sale", and a minted code to an alias in another letter case. If the lookup of such a
	// code fails, it may be a different link than its fallback. Any other code can only be the same alias as its fallback.
	mayDifferFromFallback := shortcode.HasMintedFormat(code) || link.HasTrimmableSuffix(code)
	entry, err = r.getEntry(req, r.buildLinkKey(req, domain, code), mayDifferFromFallback)
	return entry, entry != nil && (!entry.IsSuperseded || entry.GetDecision(r.Metadata).IsBlocked), err
}

func (r *Redirector) getAliasLink(req *request, domain, code string) (entry *linkcache.Entry, isClaimed bool, err error) {
	claim, err := r.getEntry(req, store.NameClaimKey(domain, code), link.HasTrimmableSuffix(code))
	if claim == nil {
		return nil, false, err
	}
	entry, err = r.getEntry(req, claim.Target, link.HasTrimmableSuffix(code))
	return entry, true, err
}

// getEntry looks up one key. A failure that cannot lead to a wrong link is saved in req.lookupErr and reported as "not found".
func (r *Redirector) getEntry(req *request, key string, mayDifferFromFallback bool) (*linkcache.Entry, error) {
	entry, err := r.readCache(req, key)
	if err == nil || mayDifferFromFallback && !r.Links.WasNotFound(key) {
		return entry, err
	}
	req.lookupErr = err
	return nil, nil
}

// readCache lets a client that has exhausted its miss budget read only the keys that are cached.
func (r *Redirector) readCache(req *request, key string) (*linkcache.Entry, error) {
	if !req.isBrowserFile && !req.missClient.Addr.IsValid() {
		req.missClient = r.Visitors.IdentifyPublicClient(httpserver.GetPeerAddr(req.RequestCtx), &req.Request.Header)
	}
	if r.missBudget.isExhausted(req.missClient) && !r.Links.HasEntry(key) {
		return nil, errMissBudgetExhausted
	}
	// Not req.RequestCtx: that context ends as soon as a shutdown starts.
	entry, tier, err := r.Links.Get(context.Background(), key, req.now.Steady)
	req.tier = max(req.tier, tier)
	if errors.Is(err, linkcache.ErrBusy) {
		r.metrics.shedReads.Inc()
	}
	return entry, err
}
