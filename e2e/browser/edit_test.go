//go:build browser

package browser

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

func TestStaleTabCannotDeleteOrEnableLink(t *testing.T) {
	t.Parallel()
	for _, buttonLabels := range [][]string{{"Delete", "Delete link"}, {"Enable"}} {
		t.Run(buttonLabels[0], func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			edit := newEdit("/target")
			edit.Disabled = true
			link := w.createLink(edit)
			tab := w.signInAsOwner()
			tab.openLinkPage(link)
			edited := must(w.admin.Edit(t.Context(), client.Name{Code: link.Code}, link.Version, client.Patch{"title": "Concurrent edit"}))(t)
			for _, label := range buttonLabels {
				tab.clickLabel(label)
			}
			tab.waitForText("Someone changed this link", "Concurrent edit")
			if version := w.getLink(link.Code).Version; version != edited.Version {
				t.Errorf("version is %d, expected %d", version, edited.Version)
			}
		})
	}
}

func TestScheduleThatDeactivatesLinkRequiresConfirmation(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ field, value, confirmLabel, expectedBadge string }{
		{"expires_at", "2020-06-01T12:00", "Expire link", "Expired"},
		{"starts_at", "2099-06-01T12:00", "Suspend link", "Not started"},
	} {
		t.Run(test.field, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			tab := w.signInAsOwner()
			tab.openLinkPage(w.createLink(newEdit("/target")))
			tab.clickLabel("Edit")
			tab.clickLabel("Start and expiry")
			tab.setFieldValue(test.field, test.value)
			tab.clickLabel("Save")
			tab.waitForText(test.confirmLabel)
			tab.clickLabel("Cancel")
			tab.clickLabel("Save")
			tab.waitForText(test.confirmLabel)
			tab.assertWrites()
			tab.clickLabel(test.confirmLabel)
			tab.waitForValue(queryInnerText("h1 .badge"), test.expectedBadge)
		})
	}
}

func TestRemovingTagWithOverrideRequiresConfirmation(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	link := w.createLink(newEdit("/target", "recalled", "sms"))
	tab := w.signInAsOwner()
	tab.openLinkPage(link)
	tab.clickLabel("Edit")
	w.setOverride("recalled", api.Override{Disabled: true})
	tab.submitField("tags", "q2")
	tab.waitForText("Remove the tag “recalled”?", "stops this link")
	tab.assertWrites()
	tab.clickLabel("Remove tag")
	tab.waitForValue(queryInnerText(".chip"), "q2")
	if tags := w.getLink(link.Code).Tags; !slices.Equal(tags, []string{"q2"}) {
		t.Errorf("tags are %q, expected only q2", tags)
	}
}

func TestEditSendsOnlyChangedFields(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	edit := newEdit("/target", "sms")
	edit.Rules = []api.Rule{
		{URL: suite.targetURL + "/phone", Systems: []string{"ios", "android"}},
		{URL: suite.targetURL + "/desktop", Systems: []string{"linux"}, Languages: []string{"de"}},
	}
	link := w.createLink(edit)
	tab := w.signInAsOwner()
	tab.openLinkPage(link)
	tab.clickLabel("Edit")
	tab.submitField("title", "Edited title")
	tab.waitForText("Edited title")
	tab.waitForValue("writes[0].body", `{"title":"Edited title"}`)

	tab.clickLabel("Edit")
	tab.clickElement(".rule-list > li:last-child [name=linux]", "")
	tab.clickLabel("Save")
	tab.waitForValue("Object.keys(JSON.parse(writes[1].body))", "rules")
	tab.waitForValue("JSON.parse(writes[1].body).rules[0].systems", strings.Join(link.Rules[0].Systems, ","))
	tab.waitForValue("Object.keys(JSON.parse(writes[1].body).rules[1])", "url,languages")
}

func TestLinkShowsStateAndEffectiveURLFromAPI(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	link := w.createLink(newEdit("/own", "spring"))
	w.setOverride("spring", api.Override{URL: suite.targetURL + "/replacement"})
	waitForEdgeResponse(t, link.Code, http.StatusFound, suite.targetURL+"/replacement")
	tab := w.signInAsOwner()
	tab.waitForText("Re-pointed by tag", "/replacement")
	tab.waitForTextAbsent("/own")
	tab.openLinkPage(link)
	tab.waitForValue(queryInnerText(".targets dd"), suite.targetURL+"/replacement")
	tab.waitForText("Target (overridden)", "/own")

	edit := newEdit("/once")
	edit.MaxClicks = new(int64(1))
	oneTimeLink := w.createLink(edit)
	visitor := newVisitorTab(t)
	visitor.navigateTo(buildEdgeURL(oneTimeLink.Code))
	visitor.clickElement("form button", "")
	visitor.waitForText("Arrived at /once")
	tab.clickLabel("Links")
	tab.openLinkPage(oneTimeLink)
	tab.waitForValue(queryInnerText("h1 .badge"), "Click limit reached")
}

func TestClicksOfRemovedRuleAreLabeled(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	edit := newEdit("/everyone")
	edit.Rules = []api.Rule{
		{URL: suite.targetURL + "/linux", Systems: []string{"linux"}},
		{URL: suite.targetURL + "/ios", Systems: []string{"ios"}},
	}
	link := w.createLink(edit)
	visitor := newVisitorTab(t)
	visitor.navigateTo(buildEdgeURL(link.Code))
	visitor.waitForText("Arrived at /linux")

	tab := w.signInAsOwner()
	tab.openLinkPage(link)
	tab.clickLabel("Edit")
	tab.clickLabel("Remove: Rule 1")
	tab.clickLabel("Save")
	tab.waitForValue(queryInnerText("[aria-label=Rules] li"), "Removed rules\n1")
}

func TestLookupNeverFallsBackToDefaultDomain(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	domain := w.name + ".example.com"
	must(w.admin.AddDomain(t.Context(), api.Domain{Domain: domain, Workspace: w.name}))(t)
	must(w.admin.Create(t.Context(), api.NewLink{Alias: w.name, Edit: newEdit("/on-default-domain")}))(t)
	must(w.admin.Create(t.Context(), api.NewLink{Alias: w.name, Domain: domain, Edit: newEdit("/on-custom-domain")}))(t)
	tab := w.signInAsOwner()
	tab.submitField("lookup", "https://unregistered.example.com/"+w.name)
	tab.waitForText("unregistered.example.com is not a domain")
	tab.submitField("lookup", "http://www."+domain+":8080/"+w.name)
	tab.waitForValue(queryInnerText(".targets dd"), suite.targetURL+"/on-custom-domain")
}

func TestLookupFindsNestedAliasOfInternationalizedDomain(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	domain := "bücher.пример." + w.name + ".example.com"
	must(w.admin.AddDomain(t.Context(), api.Domain{Domain: domain, Workspace: w.name}))(t)
	must(w.admin.Create(t.Context(), api.NewLink{Alias: "docs/intro", Domain: domain, Edit: newEdit("/nested")}))(t)
	tab := w.signInAsOwner()
	tab.submitField("lookup", domain+"/docs/intro")
	tab.waitForValue(queryInnerText(".targets dd"), suite.targetURL+"/nested")
	tab.waitForText(domain)
}
