package link

import "strings"

// Resolver finds the link that a visitor reaches. L is the caller's representation of a link.
// An edge reads through its cache and a writer from the tables, and both apply these rules.
type Resolver[L any] struct {
	// GetExactLink returns the link with exactly this code, or nil. isFinal is false if an alias in another letter case may replace it.
	GetExactLink func(domain, code string) (l *L, isFinal bool, err error)
	// GetAliasLink returns the link of the alias that equals code in any letter case. isClaimed is false if there is no such alias.
	GetAliasLink func(domain, code string) (l *L, isClaimed bool, err error)
	IsMinted     func(l *L) bool
}

// Resolution is the result of ResolvePath.
type Resolution[L any] struct {
	// Link is nil if the path matches no link.
	Link      *L
	IsPreview bool
	// IsFallback is set if Link belongs to the default domain, and not to the requested one.
	IsFallback bool
}

// ResolveCode returns the link with exactly this code, or else the alias that equals it in another letter case, or nil.
func (r Resolver[L]) ResolveCode(domain, code string) (*L, error) {
	if !IsCodeSyntaxValid(code) {
		return nil, nil
	}
	exact, isFinal, err := r.GetExactLink(domain, code)
	if err != nil || isFinal {
		return exact, err
	}
	alias, isClaimed, err := r.GetAliasLink(domain, code)
	if !isClaimed && err == nil {
		return exact, nil
	}
	return alias, err
}

// ResolvePath resolves a raw path without its first slash. If fallsBackToDefault is set and domain has no match, it returns
// a minted link of the default domain. It never returns an alias of that domain, which could equal one that was sent out for domain.
func (r Resolver[L]) ResolvePath(domain, path string, fallsBackToDefault bool) (Resolution[L], error) {
	for code, isPreview := range IterateCandidateCodes(path) {
		if l, err := r.ResolveCode(domain, code); l != nil || err != nil {
			return Resolution[L]{Link: l, IsPreview: isPreview}, err
		}
	}
	if !fallsBackToDefault {
		return Resolution[L]{}, nil
	}
	fallback, err := r.ResolvePath("", path, false)
	if fallback.Link == nil || !r.IsMinted(fallback.Link) {
		return Resolution[L]{}, err
	}
	fallback.IsFallback = true
	return fallback, err
}

// HasTrimmableSuffix reports whether IterateCandidateCodes yields a shorter code after this one.
func HasTrimmableSuffix(code string) bool {
	return TrimPunctuation(code) != code || strings.HasSuffix(code, "+")
}
