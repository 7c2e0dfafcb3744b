//go:build deploy

package deploy

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// getPrometheusURL starts Prometheus with the configuration in deploy/monitoring. It discovers the local fleet's
// processes through the API server, where each is registered as a pod of the production overlay.
var getPrometheusURL = newFixture(func(t *testing.T) string {
	f := getLocalFleet(t)
	// Only serve exports the disk metrics.
	serve, err := f.StartServe(t.Context())
	harness.RequireNoError(t, err)
	processes := slices.Concat(f.Redirectors, f.Writers, f.Aggregators, []*fleet.Process{startFailingWriter(t), serve})
	for _, p := range processes {
		registerPod(t, p)
	}
	link := postLink(t, http.DefaultTransport, f.Writers[0].URL, f.Key, http.StatusCreated)
	requireRedirect(t, http.DefaultTransport, f.Redirectors[0].URL+"/"+link.Code)

	writeFile(t, fixtureDirectory, "alerts.yaml", readRepositoryFile(t, "deploy/monitoring/alerts.yaml"))
	config := strings.NewReplacer("15s", "1s", "        namespaces:", "        kubeconfig_file: "+getKubeconfig(t)+"\n        namespaces:").
		Replace(readRepositoryFile(t, "deploy/monitoring/prometheus.yaml"))
	address := "127.0.0.1:" + findFreePort(t)
	checkReady := func() error {
		up, err := queryPrometheus(t, "http://"+address, "up == 1")
		if err == nil && len(up) != len(processes) {
			err = fmt.Errorf("the scraped targets are %v, expected %d", up, len(processes))
		}
		return err
	}
	startDaemon(t, checkReady, getCondaProgramPath(t, "prometheus"),
		"--web.listen-address="+address, "--storage.tsdb.path="+fixtureDirectory+"/prometheus",
		"--config.file="+writeFile(t, fixtureDirectory, "prometheus.yaml", config))
	return "http://" + address
})

// startFailingWriter starts a writer and makes it return one 503, because a status has no series before its first response.
func startFailingWriter(t *testing.T) *fleet.Process {
	t.Helper()
	scanner := httptest.NewServer(http.NotFoundHandler())
	defer scanner.Close()
	p, err := getLocalFleet(t).AddRole(fleet.Writer, "--scan-hook", scanner.URL)
	harness.RequireNoError(t, err)
	harness.RequireNoError(t, p.Start(t.Context()))
	postLink(t, http.DefaultTransport, p.URL, getLocalFleet(t).Key, http.StatusServiceUnavailable)
	return p
}

func registerPod(t *testing.T, p *fleet.Process) {
	t.Helper()
	production := getOverlays(t)["production"]
	namespace := "--namespace=" + production.listObjects("Namespace")[0].Metadata.Name
	host, opsPort, _ := strings.Cut(strings.TrimPrefix(p.OpsURL, "http://"), ":")
	_, port, _ := strings.Cut(p.Address, ":")
	role, _, _ := strings.Cut(p.Name, "-")
	if role == "serve" {
		// The production overlay has no serve, whose pod has the same ports as a redirector's.
		role = string(fleet.Redirector)
	}
	template := mustRunCommand(t, newKubectlCommand(t, "", "get", "deployment", role, namespace, "--output=jsonpath={.spec.template}"))
	// Map every container port to this process, so that a wrong relabeling rule cannot scrape another one.
	template = strings.NewReplacer(
		`"containerPort":8081`, `"containerPort":`+opsPort,
		`"containerPort":8080`, `"containerPort":`+port,
		`{"metadata":{`, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"`+p.Name+`",`,
	).Replace(template)
	mustRunCommand(t, newKubectlCommand(t, template, "create", namespace, "--filename=-"))
	mustRunCommand(t, newKubectlCommand(t, "", "patch", "pod", p.Name, namespace, "--subresource=status", "--patch",
		fmt.Sprintf(`{"status":{"phase":"Running","podIP":%[1]q,"podIPs":[{"ip":%[1]q}]}}`, host)))
}

type series struct{ Metric map[string]string }

func queryPrometheus(t *testing.T, server, expr string) ([]series, error) {
	t.Helper()
	body, err := fetchText(t, server+"/api/v1/query?query="+url.QueryEscape(expr))
	if err != nil {
		return nil, err
	}
	return decodeJSON[struct{ Data struct{ Result []series } }](t, body).Data.Result, nil
}

var (
	// nonSelectorPattern matches the parts of a query that are not series selectors: groupings, ranges, functions and operators.
	nonSelectorPattern = regexp.MustCompile(`\b(\w+ )?(by|on) ?\([^)]*\)|\[\w+\]|\b\w+\(|\b(and|or|unless)\b`)
	selectorPattern    = regexp.MustCompile(`\b[a-z]\w*(\{[^}]*\})?`)
	// labelReferencePattern matches a label in a panel's legend or an alert's summary.
	labelReferencePattern = regexp.MustCompile(`\{\{(?: \$labels\.)?(\w+) ?\}\}`)
)

// waitForSeries waits until each query returns a series, and each label that template references is in one of those series.
func waitForSeries(t *testing.T, template string, queries ...string) {
	t.Helper()
	if len(queries) == 0 {
		t.Fatal("queries is empty, expected at least one")
	}
	server := getPrometheusURL(t)
	harness.WaitUntil(t, waitTimeout, func() (missingErr error) {
		var allSeries []series
		for _, expr := range queries {
			matches, err := queryPrometheus(t, server, expr)
			harness.RequireNoError(t, err)
			if allSeries = append(allSeries, matches...); len(matches) == 0 {
				missingErr = errors.Join(missingErr, fmt.Errorf("no series matches %s", expr))
			}
		}
		for _, label := range labelReferencePattern.FindAllStringSubmatch(template, -1) {
			if !slices.ContainsFunc(allSeries, func(s series) bool { return s.Metric[label[1]] != "" }) {
				missingErr = errors.Join(missingErr, fmt.Errorf("%q: no series has the label %s", queries, label[1]))
			}
		}
		return missingErr
	})
}

type alert struct {
	Name, Query string
	Annotations struct{ Summary, Runbook string }
}

func listAlerts(t *testing.T) []alert {
	t.Helper()
	body, err := fetchText(t, getPrometheusURL(t)+"/api/v1/rules")
	harness.RequireNoError(t, err)
	loaded := decodeJSON[struct {
		Data struct{ Groups []struct{ Rules []alert } }
	}](t, body).Data.Groups[0].Rules
	if defined := findLineSuffixes(readRepositoryFile(t, "deploy/monitoring/alerts.yaml"), "- alert:"); len(loaded) != len(defined) {
		t.Fatalf("%d of %d alerts are loaded", len(loaded), len(defined))
	}
	return loaded
}

func TestAlertRulesPassPromtoolTests(t *testing.T) {
	promtool := findDebianProgram(t, "promtool", "prometheus")
	mustRunCommand(t, newCommand(t.Context(), promtool, "check", "rules", "--lint-fatal", repositoryRoot+"/deploy/monitoring/alerts.yaml"))
	mustRunCommand(t, newCommand(t.Context(), promtool, "test", "rules", repositoryRoot+"/deploy/monitoring/alerts_test.yaml"))
}

func TestAlertsReferenceExistingSeries(t *testing.T) {
	for _, a := range listAlerts(t) {
		waitForSeries(t, a.Annotations.Summary, selectorPattern.FindAllString(nonSelectorPattern.ReplaceAllString(a.Query, " "), -1)...)
	}
}

func TestEveryAlertHasATestAndARunbookEntry(t *testing.T) {
	testedNames := findLineSuffixes(readRepositoryFile(t, "deploy/monitoring/alerts_test.yaml"), "- alertname: ")
	runbookHeadings := findLineSuffixes(readRepositoryFile(t, "docs/runbook.md"), "### ")
	var names []string
	for _, a := range listAlerts(t) {
		if names = append(names, a.Name); a.Annotations.Runbook != "docs/runbook.md#"+strings.ToLower(a.Name) {
			t.Errorf("alert %s has the runbook annotation %q, expected its own heading", a.Name, a.Annotations.Runbook)
		}
	}
	if !slices.Equal(names, testedNames) || !slices.Equal(names, runbookHeadings) {
		t.Errorf("the lists of alert names differ:\nalerts  %v\ntests   %v\nrunbook %v", names, testedNames, runbookHeadings)
	}
}

func TestEveryPanelHasData(t *testing.T) {
	panels := decodeJSON[struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}](t, readRepositoryFile(t, "deploy/monitoring/dashboard.json")).Panels
	for _, panel := range panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			waitForSeries(t, target.LegendFormat, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
}

func TestRunbookListsEveryMetric(t *testing.T) {
	exported, err := queryPrometheus(t, getPrometheusURL(t), `group by (__name__) ({__name__=~"shortfleet_.+"})`)
	harness.RequireNoError(t, err)
	runbook, histogramSuffix := readRepositoryFile(t, "docs/runbook.md"), regexp.MustCompile(`_(bucket|count|sum)$`)
	for _, s := range exported {
		if name := histogramSuffix.ReplaceAllString(s.Metric["__name__"], ""); !strings.Contains(runbook, "`"+name+"`") {
			t.Errorf("docs/runbook.md does not list %s", name)
		}
	}
}
