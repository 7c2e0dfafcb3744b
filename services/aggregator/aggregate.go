package aggregator

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

const (
	// maxPositionalRuleID bounds the number of labels that the Rules column can create.
	maxPositionalRuleID = 99
	// The link of a click that is lateClickDays old may have been deleted and purged since.
	lateClickDays = clock.Day(link.PurgeDelay/(24*time.Hour)) - 1
)

// resolvedBatch holds the rollups and labels that a batch refers to.
type resolvedBatch struct {
	// linkRollups is parallel to Batch.Links, and texts to Batch.Texts.
	linkRollups []*cachedRollup
	texts       []resolvedText
	// firstClickIndexes has the index of each click that is its link's first human click, in ascending order.
	firstClickIndexes []int
}

// resolvedText is computed once for each text of a batch, instead of once for each click.
// Only the fields of the columns that refer to the text are set.
type resolvedText struct {
	// owners holds a workspace, followed by its tags.
	owners []resolvedOwner
	isBot  bool
	// userAgentLabels holds the device, the browser and the system.
	userAgentLabels             [3]rollup.LabelID
	referrerLabel, countryLabel rollup.LabelID
}

// resolvedOwner is a workspace or a tag.
type resolvedOwner struct {
	latest *cachedRollup
	// tagLabel is the label under which a link's rollup counts the clicks for a tag. It is 0 for a workspace.
	tagLabel rollup.LabelID
}

// resolvedClick holds the values that are added to the rollups of a click's link, workspace and tags.
type resolvedClick struct {
	position    int64
	timeMillis  int64
	day         clock.Day
	slotIndex   int64
	isBot       bool
	visitorHash uint32
	labels      []rollup.LabelID
}

// aggregateBatch adds the clicks of the batch at position to the rollups of their links, workspaces and tags.
func (s *workingSet) aggregateBatch(ctx context.Context, batch *clicks.Batch, position int64) error {
	s.resolveBatch(batch)
	if err := s.loadPendingRollups(ctx); err != nil {
		return err
	}
	texts, click := s.resolved.texts, resolvedClick{position: position, labels: make([]rollup.LabelID, 0, 5)}
	today := s.clock.Now().Wall.Day()
	for i, linkRollup := range s.resolved.linkRollups {
		userAgent := &texts[batch.Agents[i]]
		click.timeMillis = batch.BaseTime + batch.Delays[i]
		click.day, click.slotIndex = rollup.LocateClick(click.timeMillis, batch.GetZoneOffset(i))
		click.isBot, click.visitorHash = userAgent.isBot, batch.Visitors[i]
		click.labels = append(click.labels[:0], userAgent.userAgentLabels[:]...)
		if label := texts[batch.Referrers[i]].referrerLabel; label != 0 {
			click.labels = append(click.labels, label)
		}
		if label := texts[batch.Countries[i]].countryLabel; label != 0 {
			click.labels = append(click.labels, label)
		}
		if position > linkRollup.Position {
			purgeDay := clock.Day(batch.EraseDays[i])
			if clock.Timestamp(click.timeMillis*1000).Day()+lateClickDays <= today {
				purgeDay = today + 1
			}
			linkRollup.requestPurge(purgeDay)
		}
		if !click.isBot && linkRollup.claimFirstClick(position) {
			s.resolved.firstClickIndexes = append(s.resolved.firstClickIndexes, i)
		}
		if err := s.countClick(ctx, &click, linkRollup, s.getRuleLabel(batch, i), texts[batch.Owners[i]].owners); err != nil {
			return err
		}
	}
	return nil
}

// getRuleLabel returns the label of the click at index: its rule's ID, "default", or 0 for a link without rules.
func (s *workingSet) getRuleLabel(batch *clicks.Batch, index int) rollup.LabelID {
	switch rule := link.RuleMatch(batch.Rules[index]); {
	case rule == link.NoRules:
		return 0
	case rule == link.NoRuleMatched:
		return s.labels.InternLabel(rollup.Rules, "default")
	case index < len(batch.RuleIds) && batch.RuleIds[index] != 0:
		return s.labels.InternLabel(rollup.Rules, strconv.Itoa(int(batch.RuleIds[index])))
	default:
		return s.labels.InternLabel(rollup.Rules, strconv.Itoa(min(rule.RuleIndex()+1, maxPositionalRuleID)))
	}
}

// resolveBatch sets s.resolved. It finds all latest rollups first, so that one read loads those that are not in memory.
func (s *workingSet) resolveBatch(batch *clicks.Batch) {
	texts := slices.Grow(s.resolved.texts[:0], len(batch.Texts))[:len(batch.Texts)]
	clear(texts)
	linkRollups := s.resolved.linkRollups[:0]
	for i, statsKey := range batch.Links {
		linkRollups = append(linkRollups, s.getLatestRollup(link.StatsKey(statsKey), batch.GetLinkID(i)))
		if index := batch.Owners[i]; texts[index].owners == nil {
			texts[index].owners = s.resolveOwners(link.ClickOwner(batch.Texts[index]))
		}
		if userAgent := &texts[batch.Agents[i]]; userAgent.userAgentLabels[0] == 0 {
			classification := s.userAgents.Classify(batch.Texts[batch.Agents[i]])
			userAgent.isBot = classification.IsBot
			userAgent.userAgentLabels = [3]rollup.LabelID{
				s.labels.InternLabel(rollup.Devices, classification.Device),
				s.labels.InternLabel(rollup.Browsers, classification.Browser),
				s.labels.InternLabel(rollup.Systems, classification.System),
			}
		}
		if index := batch.Referrers[i]; texts[index].referrerLabel == 0 && batch.Texts[index] != "" {
			texts[index].referrerLabel = s.labels.InternLabel(rollup.Referrers, batch.Texts[index])
		}
		if index := batch.Countries[i]; texts[index].countryLabel == 0 && len(batch.Texts[index]) == 2 {
			texts[index].countryLabel = s.labels.InternLabel(rollup.Countries, batch.Texts[index])
		}
	}
	s.resolved = resolvedBatch{linkRollups, texts, s.resolved.firstClickIndexes[:0]}
}

func (s *workingSet) resolveOwners(clickOwner link.ClickOwner) []resolvedOwner {
	statsKeys := clickOwner.ListStatsKeys()
	owners := make([]resolvedOwner, len(statsKeys))
	for i, statsKey := range statsKeys {
		if owners[i].latest = s.getLatestRollup(statsKey, 0); i > 0 {
			owners[i].tagLabel = s.labels.InternLabel(rollup.Tags, rollup.HashTag(statsKey))
		}
	}
	return owners
}

// countClick adds click to the rollups of its link and of owners. ruleLabel is 0 for a link without rules.
func (s *workingSet) countClick(ctx context.Context, click *resolvedClick, linkRollup *cachedRollup, ruleLabel rollup.LabelID, owners []resolvedOwner) error {
	tags := owners[1:]
	if isFromFormat1 := linkRollup.Lifetime.LastClickMillis == 0; isFromFormat1 && !click.isBot {
		// Format 1 did not record tags, so assume that the link has had its current ones all day.
		for _, tag := range tags {
			linkRollup.AddLabelToAllClicks(s.labels, tag.tagLabel)
		}
	}
	linkDay, err := s.addClick(ctx, linkRollup, click)
	if err != nil {
		return err
	}
	if linkDay != nil && !click.isBot {
		if linkDay.Clicks() == 1 {
			linkDay.PriorClicks = linkRollup.Lifetime.Clicks - 1
		}
		if ruleLabel != 0 {
			linkDay.AddLabel(s.labels, ruleLabel)
		}
		for _, tag := range tags {
			linkDay.AddLabel(s.labels, tag.tagLabel)
		}
	}
	if linkDay != nil {
		s.updateSize(linkDay)
	}
	for _, owner := range owners {
		ownerDay, err := s.addClick(ctx, owner.latest, click)
		if err != nil {
			return err
		}
		if ownerDay == nil {
			continue
		}
		if !click.isBot {
			if linkDay == nil {
				// The link's rollup is ahead of its owner's, so its count is one that a later click would list anyway.
				if linkDay, err = s.loadDayRollup(ctx, linkRollup, click.day); err != nil {
					return err
				}
			}
			count := rollup.LinkCount{StatsKeyLabel: linkRollup.statsKeyLabel, LinkID: linkRollup.key.LinkID, Clicks: linkDay.Clicks(), PriorClicks: linkDay.PriorClicks}
			if owner.tagLabel != 0 {
				count.Clicks = linkDay.GetLabelClicks(owner.tagLabel)
			}
			ownerDay.RaiseLinkCount(s.labels, count)
		}
		s.updateSize(ownerDay)
	}
	return nil
}

// addClick counts click for the stats key of latest, and returns the rollup of the click's day, whose size the caller must update.
// It returns nil if a previous consumer has counted the click there.
func (s *workingSet) addClick(ctx context.Context, latest *cachedRollup, click *resolvedClick) (*cachedRollup, error) {
	if click.position <= latest.Position {
		return nil, nil
	}
	s.markDirty(latest)
	if !click.isBot {
		latest.Lifetime.AddClick(click.timeMillis)
	}
	if click.day > latest.Day {
		s.advanceDay(latest, click.day)
	}
	dayRollup, err := s.loadDayRollup(ctx, latest, click.day)
	if err != nil || click.position <= dayRollup.Position {
		return nil, err
	}
	s.markDirty(dayRollup)
	dayRollup.AddClick(click.slotIndex, click.isBot)
	if !click.isBot {
		dayRollup.AddVisitor(click.visitorHash)
		for _, label := range click.labels {
			dayRollup.AddLabel(s.labels, label)
		}
	}
	return dayRollup, nil
}
