package linkfile

import (
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// parseTargetingRules converts another shortener's targets for devices.
// Targets for countries only cause a warning, because a server without a source of countries would reject the link.
func (r *row) parseTargetingRules() (rules []api.Rule) {
	addRule := func(f field, system string) {
		if target := r.text[f]; strings.HasPrefix(target, "https://") || strings.HasPrefix(target, "http://") {
			rules = append(rules, api.Rule{URL: target, Systems: []string{system}})
		} else if target != "" {
			r.addWarning("the target in %s is dropped, since it is not an HTTP URL", r.names[f])
		}
	}
	addRule(fieldIOSTarget, "ios")
	addRule(fieldAndroidTarget, "android")
	if text := r.text[fieldOtherTargets]; text != "" && !isUnrestricted("", text) {
		r.addWarning("the link has other targets in %s, which are not imported: add them as rules", r.names[fieldOtherTargets])
	}
	return rules
}
