package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestLocationHeaderEqualsNormalizedTarget(t *testing.T) {
	t.Parallel()
	for input, expected := range map[string]string{
		"https://example.com/a%2Fb//c/%7e?x=%2f+y&&z[]={1}#a%20b": "",
		"https://user:secret@example.com:8443/100%?":              "",
		"mailto:help@example.com?subject=Order%207":               "",
		"https://example.com/?" + strings.Repeat("q", 32_000):     "",
		"\t example.com/Menu du jour ":                            "https://example.com/Menu%20du%20jour",
		"HTTP://münchen.example/../ö":                             "http://xn--mnchen-3ya.example/%C3%B6",
		"https://example.com/a\r\nSet-Cookie: x":                  "https://example.com/aSet-Cookie:%20x",
	} {
		if expected == "" {
			expected = input
		}
		created := admin.CreateLink(t, harness.JSON{"url": input})
		harness.AssertEqual(t, "url", created.URL, expected)
		admin.AssertRedirect(t, created.Code, expected)
	}
}

func TestValidationErrorNamesField(t *testing.T) {
	t.Parallel()
	repeatItem := func(count int, item any) []any { return slices.Repeat([]any{item}, count) }
	for _, testCase := range []struct {
		fields harness.JSON
		status int
		detail string
	}{
		{harness.JSON{"url": ""}, 422, "url is required"},
		{harness.JSON{"url": 7}, 422, "url must be a string"},
		{harness.JSON{"url": "menu"}, 422, "url is not a URL"},
		{harness.JSON{"url": "ftp://example.com/"}, 422, `scheme "ftp"`},
		{harness.JSON{"url": "https://example.com/" + strings.Repeat("é", 6000)}, 422, "32 KiB"},
		{harness.JSON{"url": admin.CreateLink(t, nil).ShortURL}, 422, "own domains"},
		{harness.JSON{"URL": harness.OldTarget}, 400, "URL is not a known field"},
		{harness.JSON{"rules": []any{harness.JSON{"url": harness.OldTarget, "country": "IN"}}}, 400, "rules.0.country"},
		{harness.JSON{"rules": repeatItem(21, harness.JSON{"url": harness.OldTarget})}, 422, "limit of 20"},
		{harness.JSON{"rules": repeatItem(2, harness.JSON{"url": harness.OldTarget, "percent": 60})}, 422, "rules.1.percent"},
		{harness.JSON{"rules": []any{harness.JSON{"url": harness.OldTarget, "countries": []string{"India"}}}}, 422, "rules.0.countries"},
		{harness.JSON{"rules": []any{harness.JSON{"url": harness.OldTarget, "systems": []string{"symbian"}}}}, 422, "rules.0.systems"},
		{harness.JSON{"rules": []any{harness.JSON{"url": "javascript:alert(1)"}}}, 422, "rules.0.url"},
		{harness.JSON{"tags": repeatItem(11, "t")}, 422, "limit of 10"},
		{harness.JSON{"tags": []string{"a\nb"}}, 422, "tags.0"},
		{harness.JSON{"title": strings.Repeat("é", 1001)}, 422, "title"},
		{harness.JSON{"expires_at": "2040-01-01 10:00"}, 422, "expires_at must be an RFC 3339"},
		{harness.JSON{"expires_at": "2001-01-01T00:00:00Z"}, 422, "expires_at is in the past"},
		{harness.JSON{"expires_at": "9999-12-31T23:00:00-12:00"}, 422, "expires_at"},
		{harness.JSON{"expires_in": 1 << 60}, 422, "expires_in"},
		{harness.JSON{"expires_in": 60, "starts_at": "2090-01-01T00:00:00Z"}, 422, "starts_at"},
		{harness.JSON{"redirect": 303}, 422, "redirect"},
		{harness.JSON{"cache_seconds": -1}, 422, "cache_seconds"},
		{harness.JSON{"max_clicks": 0}, 422, "max_clicks"},
		{harness.JSON{"code_length": 21}, 422, "code_length"},
		{harness.JSON{"alias": "Console"}, 422, "alias"},
		{harness.JSON{"alias": "a\u202eb"}, 422, "alias"},
		{harness.JSON{"code": "a//b"}, 422, "code"},
		{harness.JSON{"clicks": 5}, 422, "for imports"},
		{harness.JSON{"domain": "nobody.example"}, 422, "domain"},
	} {
		admin.PostLink(t, testCase.fields).AssertProblem(t, testCase.status, testCase.detail)
	}
	for _, body := range []string{``, `{"url":`, `[]`, `null`, `{"url":"a.example","url":"b.example"}`, `{} {}`} {
		admin.CallAPI(t, "POST", "/api/v1/links", body).AssertProblem(t, 400, "JSON")
	}
	admin.CallAPI(t, "POST", "/api/v1/links/batch", `{"links":[`+strings.Repeat(" ", api.MaxBody)+`]}`).AssertProblem(t, 413, "16 MiB")
	admin.CallAPI(t, "POST", "/api/v1/links/batch", harness.JSON{"links": repeatItem(api.MaxBatch+1, harness.JSON{})}).AssertProblem(t, 413, "10,000")
	admin.CallAPI(t, "POST", "/api/v1/links/batch", harness.JSON{}).AssertProblem(t, 422, "links")
}

func TestBatchItemsFailIndependently(t *testing.T) {
	t.Parallel()
	tenant, alias := admin.CreateTenant(t), harness.GenerateName("row-")
	results, statuses := tenant.PostBatch(t, []any{
		harness.JSON{"url": harness.NewTarget, "code_length": 20}, harness.JSON{"url": harness.OldTarget, "colour": "red"},
		"text", harness.JSON{"url": harness.OldTarget, "tags": 1},
		harness.JSON{"url": harness.OldTarget, "alias": alias}, harness.JSON{"url": harness.NewTarget, "alias": alias},
		harness.JSON{"url": harness.NewTarget, "alias": strings.ToUpper(alias)},
		harness.JSON{"url": harness.OldTarget, "reuse": true}, harness.JSON{"url": harness.OldTarget, "reuse": true},
	})
	harness.AssertEqual(t, "statuses", statuses, []int{201, 400, 400, 422, 201, 409, 409, 201, 200})
	harness.AssertEqual(t, "code length", len(results[0].Link.Code), 20)
	harness.AssertEqual(t, "reused code", results[8].Link.Code, results[7].Link.Code)
	tenant.AssertRedirect(t, results[0].Link.Code, harness.NewTarget)
	tenant.AssertRedirect(t, alias, harness.OldTarget)
	harness.AssertEqual(t, "listing", tenant.ListCodes(t, ""), []string{results[7].Link.Code, alias, results[0].Link.Code})
}

func TestConcurrentRetriesCreateEachLinkOnce(t *testing.T) {
	t.Parallel()
	tenant, idempotencyKey := admin.CreateTenant(t), harness.Headers{"Idempotency-Key": "order-7"}
	links := []harness.JSON{{"url": harness.OldTarget}, {"url": harness.OldTarget, "alias": harness.GenerateName("once-")}, {"url": harness.NewTarget, "reuse": true}}
	responses := harness.RunConcurrently(8, func(int) harness.Response {
		return tenant.CallAPI(t, "POST", "/api/v1/links/batch", harness.JSON{"links": links}, idempotencyKey)
	})
	for _, response := range responses {
		response.RequireStatus(t, 200)
		harness.AssertEqual(t, "response body", string(response.Body), string(responses[0].Body))
	}
	codes := tenant.ListCodes(t, "")
	harness.AssertEqual(t, "links", len(codes), 3)

	tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(codes[2]), harness.JSON{"url": harness.NewTarget}).RequireStatus(t, 200)
	tenant.CallAPI(t, "DELETE", harness.BuildLinkPath(codes[1]), nil).RequireStatus(t, 204)
	_, statuses := tenant.PostBatch(t, links, idempotencyKey)
	harness.AssertEqual(t, "statuses", statuses, []int{201, 201, 201})
	tenant.WaitForPropagation()
	tenant.AssertRedirect(t, codes[2], harness.NewTarget)
	tenant.AssertPage(t, codes[1], 410)

	tenant.PostLink(t, nil, idempotencyKey).AssertProblem(t, 422, "Idempotency-Key")
	admin.CreateTenant(t).PostLink(t, nil, idempotencyKey).RequireStatus(t, 201)
}

func TestReplayRetriesOnlyThrottledItems(t *testing.T) {
	t.Parallel()
	tenant, alias, idempotencyKey := admin.CreateTenant(t), harness.GenerateName("held-"), harness.Headers{"Idempotency-Key": "k"}
	tenant.CreateLink(t, harness.JSON{"alias": alias})
	rateLimited := *tenant
	rateLimited.APIKey = harness.DecodeBody[api.Key](t, admin.CallAPI(t, "POST", "/api/v1/keys",
		harness.JSON{"workspace": tenant.Workspace, "scopes": []string{"create"}, "links_per_second": 2}), 201).Key

	links := []harness.JSON{{"url": harness.NewTarget, "alias": alias}, {"url": harness.OldTarget}, {"url": harness.OldTarget}, {"url": harness.OldTarget}}
	first, statuses := rateLimited.PostBatch(t, links, idempotencyKey)
	harness.AssertEqual(t, "statuses", statuses, []int{409, 201, 429, 429})
	tenant.CallAPI(t, "DELETE", harness.BuildLinkPath(alias), nil).RequireStatus(t, 204)
	harness.WaitUntil(t, time.Minute, func() error {
		replayed, statuses := rateLimited.PostBatch(t, links, idempotencyKey)
		harness.AssertEqual(t, "saved item results", fmt.Sprint(statuses[0], replayed[1].Link.Code), fmt.Sprint(409, first[1].Link.Code))
		if statuses[3] != 201 {
			return fmt.Errorf("the last item has status %d, expected 201", statuses[3])
		}
		return nil
	})
	harness.AssertEqual(t, "links", len(tenant.ListCodes(t, "")), 3)

	rateLimited.APIKey = harness.DecodeBody[api.Key](t, admin.CallAPI(t, "POST", "/api/v1/keys",
		harness.JSON{"scopes": []string{"create"}, "links_per_second": 0.01}), 201).Key
	rateLimited.CreateLink(t, nil)
	response := rateLimited.PostLink(t, nil)
	response.AssertProblem(t, 429, "links_per_second")
	harness.AssertEqual(t, "Retry-After", response.Header.Get("Retry-After"), 100)
}

func TestReuseReturnsOneActiveUneditedLink(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	postShorten := func(fields harness.JSON) harness.Response { return tenant.CallAPI(t, "POST", "/shorten", fields) }
	responses := harness.RunConcurrently(12, func(int) harness.Response { return postShorten(harness.JSON{"url": harness.OldTarget}) })
	harness.AssertEqual(t, "statuses", harness.CountStatuses(responses), map[int]int{200: 11, 201: 1})
	codes := tenant.ListCodes(t, "")
	harness.AssertEqual(t, "links", len(codes), 1)
	harness.AssertEqual(t, "code from /api/v1/shorten", harness.DecodeBody[api.Link](t, tenant.CallAPI(t, "POST",
		"/api/v1/shorten", harness.JSON{"url": "example.com/old"}), 200).Code, codes[0])

	for _, fields := range []harness.JSON{
		{"title": "t"}, {"password": "a"}, {"password": "b"}, {"expires_in": 500}, {"alias": harness.GenerateName("again-")}, {"code_length": 9},
	} {
		fields["url"] = harness.OldTarget
		created := harness.DecodeBody[api.Link](t, postShorten(fields), 201)
		harness.AssertEqual(t, "reused", harness.DecodeBody[api.Link](t, postShorten(fields), 200).Code, created.Code)
	}
	postShorten(harness.JSON{"url": harness.OldTarget, "reuse": false}).RequireStatus(t, 201)

	tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(codes[0]), harness.JSON{"title": "edited"}).RequireStatus(t, 200)
	second := harness.DecodeBody[api.Link](t, postShorten(harness.JSON{"url": harness.OldTarget}), 201)
	tenant.CallAPI(t, "DELETE", harness.BuildLinkPath(second.Code), nil).RequireStatus(t, 204)
	postShorten(harness.JSON{"url": harness.OldTarget}).RequireStatus(t, 201)

	singleUse := harness.JSON{"url": harness.OldTarget, "max_clicks": 1}
	tenant.CallEdge(t, 0, "POST", harness.DecodeBody[api.Link](t, postShorten(singleUse), 201).Code, "").RequireStatus(t, 303)
	postShorten(singleUse).RequireStatus(t, 201)
}

func TestConcurrentCaseVariantsCreateOneAlias(t *testing.T) {
	t.Parallel()
	tenant, suffix := admin.CreateTenant(t), harness.GenerateName("-")
	responses := harness.RunConcurrently(12, func(i int) harness.Response {
		return tenant.PostLink(t, harness.JSON{"url": fmt.Sprint(harness.OldTarget, i), "alias": []string{"Sale", "SALE", "sale"}[i%3] + suffix})
	})
	harness.AssertEqual(t, "statuses", harness.CountStatuses(responses), map[int]int{201: 1, 409: 11})
	createdLink := harness.DecodeBody[api.Link](t, tenant.CallAPI(t, "GET", harness.BuildLinkPath("sAlE"+suffix), nil), 200)
	tenant.AssertRedirect(t, "saLE"+suffix, createdLink.URL)

	tenant.CallAPI(t, "DELETE", harness.BuildLinkPath(createdLink.Code), nil).RequireStatus(t, 204)
	admin.CreateTenant(t).PostLink(t, harness.JSON{"alias": "SaLe" + suffix}).AssertProblem(t, 409, "alias")
	tenant.CreateLink(t, harness.JSON{"url": harness.NewTarget, "alias": "SaLe" + suffix})
	tenant.WaitForPropagation()
	tenant.AssertRedirect(t, createdLink.Code, harness.NewTarget)
	tenant.AssertRedirect(t, "saLE"+suffix, harness.NewTarget)
}

func TestImportedCodesMatchExactly(t *testing.T) {
	t.Parallel()
	code := harness.GenerateName("aB")
	caseVariant, codeWithDot := "Ab"+code[2:], code+"."
	created := admin.CreateLink(t, harness.JSON{"code": code, "created_at": "2020-02-03T10:00:00+05:30", "clicks": 12})
	admin.CreateLink(t, harness.JSON{"code": caseVariant, "url": harness.NewTarget})
	admin.CreateLink(t, harness.JSON{"code": codeWithDot, "url": harness.NewTarget + "/dot"})
	harness.AssertEqual(t, "created_at", created.CreatedAt.Format(time.RFC3339), "2020-02-03T04:30:00Z")
	harness.AssertEqual(t, "clicks", *harness.DecodeBody[api.Link](t, admin.CallAPI(t, "GET",
		harness.BuildLinkPath(code)+"?include=clicks", nil), 200).Clicks, 12)
	admin.AssertRedirect(t, code+")", harness.OldTarget)
	admin.AssertRedirect(t, caseVariant, harness.NewTarget)
	admin.AssertRedirect(t, codeWithDot+")", harness.NewTarget+"/dot")
	admin.AssertPage(t, strings.ToUpper(code), 404)

	admin.PostLink(t, harness.JSON{"code": code}).RequireStatus(t, 200)
	admin.PostLink(t, harness.JSON{"code": code, "url": harness.NewTarget}).AssertProblem(t, 409, code)
	tenant := admin.CreateTenant(t)
	tenant.PostLink(t, harness.JSON{"code": harness.GenerateName("x")}).AssertProblem(t, 403, "code")
	tenant.PostLink(t, harness.JSON{"alias": strings.ToUpper(code)}).AssertProblem(t, 409, "alias")
	tenant.PostLink(t, harness.JSON{"alias": admin.CreateLink(t, nil).Code}).AssertProblem(t, 409, "alias")
}

func TestReplayReturnsOriginalLinkAfterDedupCandidateChanges(t *testing.T) {
	t.Parallel()
	tenant, body, idempotencyKey := admin.CreateTenant(t), harness.JSON{"url": harness.OldTarget, "max_clicks": 1}, harness.Headers{"Idempotency-Key": "k"}
	first := harness.DecodeBody[api.Link](t, tenant.CallAPI(t, "POST", "/shorten", body, idempotencyKey), 201)
	tenant.CallEdge(t, 0, "POST", first.Code, "").RequireStatus(t, 303)
	second := harness.DecodeBody[api.Link](t, tenant.CallAPI(t, "POST", "/shorten", body), 201)
	harness.AssertEqual(t, "replayed code", harness.DecodeBody[api.Link](t, tenant.CallAPI(t, "POST", "/shorten", body, idempotencyKey),
		201).Code, first.Code)
	harness.AssertEqual(t, "listing", tenant.ListCodes(t, ""), []string{second.Code, first.Code})
}

func TestAliasCannotShadowCaseVariantOfMintedCode(t *testing.T) {
	t.Parallel()
	code := admin.CreateLink(t, nil).Code
	for _, alias := range []string{strings.ToLower(code), strings.ToUpper(code)} {
		admin.CreateTenant(t).PostLink(t, harness.JSON{"alias": alias}).AssertProblem(t, 409, "alias")
	}
}

func TestRejectedAndReusedItemsConsumeNoIDs(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t)
	server.CreateLink(t, harness.JSON{"reuse": true})
	items := slices.Repeat([]harness.JSON{{"url": "bad"}, {"url": harness.OldTarget, "reuse": true}}, 100)
	// The first batch discards the IDs whose codes have an excluded word, and the second gets the IDs that it has returned.
	server.PostBatch(t, items)
	availableIDs := server.GetMetric(t, "shortfleet_ids_in_hand")
	server.PostBatch(t, items)
	harness.AssertEqual(t, "available IDs", server.GetMetric(t, "shortfleet_ids_in_hand"), availableIDs)
}
