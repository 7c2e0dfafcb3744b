//go:build browser

package browser

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/shortfleet/shortfleet/pkg/client"
)

func TestStatisticsShowDaysOfTheWorkspacesZoneAndAStatedRange(t *testing.T) {
	t.Parallel()
	workspace := newWorkspace(t)
	link := workspace.createLink(newEdit("/zone"))
	must(workspace.admin.EditWorkspace(t.Context(), workspace.name, client.Patch{"timezone": "Pacific/Kiritimati"}))(t)
	tab := workspace.signInAsOwner()
	tab.openLinkPage(link)
	tab.waitForText("No clicks in this range")

	// A server states such a range only with clicks from before a change of zone, on more than one day.
	tab.evaluateScript(`(original => (window.fetch = async (url, options) => {
		const response = await original(url, options);
		if (!String(url).includes("/stats")) return response;
		return Response.json({...await response.json(), breakdown_range: {from: "2026-03-04T00:00:00Z", to: "2026-03-06T00:00:00Z"}});
	}, "patched"))(window.fetch.bind(window))`)
	tab.setFieldValue("range", "1")
	tab.waitForText("Visitors and breakdowns cover Mar 4, 2026, 2:00")
	tab.clickElement(".plot", "")
	tab.pressKey(kb.Home)
	tab.waitForValue(`/^\w+ 12:00\sAM: 0 clicks$/.test(document.querySelector(".plot").ariaValueText) + ""`, "true")
}
