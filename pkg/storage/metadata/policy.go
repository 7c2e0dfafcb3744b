package metadata

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// The kinds of resource that a block applies to.
const (
	BlockLink      = "link"
	BlockHost      = "host"
	BlockWorkspace = "workspace"
	// A block on a link also covers its alias in any letter case, so that deleting and recreating the link does not evade it.
	blockAlias = "alias"
)

type resource struct{ kind, name string }

// BlockKey returns the key of a block's record. It depends only on the resource, so blocking it twice creates one block.
func BlockKey(block *store.Block) store.MetadataKey {
	digest := sha256.Sum256([]byte(block.Kind + " " + block.Resource))
	return store.MetadataKey{Kind: store.Blocks, ID: hex.EncodeToString(digest[:10])}
}

// OverrideKey returns the key of a tag override's record.
func OverrideKey(workspace, tag string) store.MetadataKey {
	return store.MetadataKey{Kind: store.Overrides, ID: workspace + "/" + tag}
}

func listBlockedResources(block *store.Block) []resource {
	if block.Kind != BlockLink {
		return []resource{{block.Kind, block.Resource}}
	}
	return []resource{{BlockLink, block.Resource}, {blockAlias, store.NameClaimKey(link.SplitKey(block.Resource))}}
}

func (r *Replica) addBlockCount(block *store.Block, delta int) {
	if block == nil {
		return
	}
	for _, blocked := range listBlockedResources(block) {
		if count, _ := r.blockCounts.Load(blocked); count+delta > 0 {
			r.blockCounts.Store(blocked, count+delta)
		} else {
			r.blockCounts.Delete(blocked)
		}
	}
}

func (r *Replica) isBlocked(candidate resource) bool {
	_, ok := r.blockCounts.Load(candidate)
	return ok
}

// Decision is the effect of blocks and tag overrides on a link.
type Decision struct {
	IsBlocked, IsDisabled bool
	// Target, if set, replaces the link's target and rules.
	Target     string
	generation *workspaceGeneration
}

// policyGeneration lasts until a block changes. It has a generation for each workspace of which a link was evaluated.
type policyGeneration = xsync.Map[string, *workspaceGeneration]

// anyWorkspace names the generation of the decisions that were made without knowing the link's workspace.
const anyWorkspace = ""

// workspaceGeneration lasts until a block or one of the workspace's overrides changes.
type workspaceGeneration struct {
	policy   *policyGeneration
	hasEnded atomic.Bool
	// defaultDecision is shared by the links that no block or override affects.
	defaultDecision Decision
}

func (r *Replica) startPolicyGeneration() {
	r.policy.Store(xsync.NewMap[string, *workspaceGeneration]())
}

// invalidateDecisions is called after an override of workspace has changed.
func (r *Replica) invalidateDecisions(workspace string) {
	for _, name := range []string{workspace, anyWorkspace} {
		if generation, ok := r.policy.Load().LoadAndDelete(name); ok {
			generation.hasEnded.Store(true)
		}
	}
}

// getDefaultDecision must be called before blocks and overrides are read, so that a concurrent change invalidates the result.
func (r *Replica) getDefaultDecision(workspace string) *Decision {
	policy := r.policy.Load()
	generation, ok := policy.Load(workspace)
	if !ok {
		generation = &workspaceGeneration{policy: policy}
		generation.defaultDecision.generation = generation
		generation, _ = policy.LoadOrStore(strings.Clone(workspace), generation)
	}
	return &generation.defaultDecision
}

// IsDecisionCurrent reports whether decision is not nil, and no block and no override of its workspace has changed since it was evaluated.
func (r *Replica) IsDecisionCurrent(decision *Decision) bool {
	return decision != nil && decision.generation.policy == r.policy.Load() && !decision.generation.hasEnded.Load()
}

// EvaluateLink applies blocks and overrides. Among a link's tags, an override that disables wins, and otherwise the one that was set last.
func (r *Replica) EvaluateLink(l *link.Link) *Decision {
	defaultDecision := r.getDefaultDecision(l.Workspace)
	decision, latestSetAt := *defaultDecision, int64(0)
	for _, tag := range l.Tags {
		if record := r.overrides.getRecord(OverrideKey(l.Workspace, tag).ID); record != nil {
			decision.IsDisabled = decision.IsDisabled || record.Override.Disabled
			if record.Override.Target != "" && record.Override.SetAt > latestSetAt {
				decision.Target, latestSetAt = record.Override.Target, record.Override.SetAt
			}
		}
	}
	if r.blockCounts.Size() > 0 {
		for candidate := range iterateResources(l, decision.Target) {
			decision.IsBlocked = decision.IsBlocked || r.isBlocked(candidate)
		}
	}
	if decision == *defaultDecision {
		return defaultDecision
	}
	return new(decision)
}

// EvaluateLinkLazily is EvaluateLink for a link that is costly to decode. It does not call getLink while there is no block or override.
func (r *Replica) EvaluateLinkLazily(getLink func() *link.Link) *Decision {
	if defaultDecision := r.getDefaultDecision(anyWorkspace); r.blockCounts.Size() == 0 && r.overrides.recordCount.Load() == 0 {
		return defaultDecision
	}
	return r.EvaluateLink(getLink())
}

// IsBlockedOrOverridden reports whether a block or an override changes where the link redirects.
func (r *Replica) IsBlockedOrOverridden(l *link.Link) bool {
	decision := r.EvaluateLink(l)
	return decision != &decision.generation.defaultDecision
}

// iterateResources yields every resource whose block would apply to the link. overrideTarget, if set, replaces the link's targets.
func iterateResources(l *link.Link, overrideTarget string) iter.Seq[resource] {
	return func(yield func(resource) bool) {
		if !yield(resource{BlockWorkspace, l.Workspace}) || !yield(resource{BlockLink, l.Key()}) ||
			l.Kind == link.Kind_KIND_ALIAS && !yield(resource{blockAlias, store.NameClaimKey(l.Domain, l.Code)}) {
			return
		}
		targets := []string{overrideTarget}
		if overrideTarget == "" {
			targets = l.ListTargets()
		}
		for _, target := range targets {
			if link.MatchHostOrParent(link.SplitURL(target).Host, func(host string) bool { return !yield(resource{BlockHost, host}) }) {
				return
			}
		}
	}
}

// ListBlocksOn returns the blocks that apply to a link, without their reasons.
func (r *Replica) ListBlocksOn(l *link.Link) []*store.Block {
	isLinkResource := map[resource]bool{}
	for candidate := range iterateResources(l, r.EvaluateLink(l).Target) {
		isLinkResource[candidate] = true
	}
	var blocks []*store.Block
	for _, record := range r.collections[store.Blocks].records.All() {
		if slices.ContainsFunc(listBlockedResources(record.Block), func(blocked resource) bool { return isLinkResource[blocked] }) {
			blocks = append(blocks, record.Block)
		}
	}
	return blocks
}

// IsHostBlocked reports whether host or one of its parent domains is blocked.
func (r *Replica) IsHostBlocked(host string) bool {
	return r.blockCounts.Size() > 0 && link.MatchHostOrParent(host, func(candidate string) bool { return r.isBlocked(resource{BlockHost, candidate}) })
}

// RequireNotBlocked returns an error if the link itself or its workspace is blocked. It ignores blocks on hosts.
func (r *Replica) RequireNotBlocked(l *link.Link) error {
	if r.blockCounts.Size() == 0 {
		return nil
	}
	for candidate := range iterateResources(l, "") {
		if candidate.kind != BlockHost && r.isBlocked(candidate) {
			kind := strings.Replace(candidate.kind, blockAlias, BlockLink, 1)
			return apperror.Invalid.Errorf("the operator has blocked this %s", kind).WithCode(kind + "_blocked")
		}
	}
	return nil
}
