package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// These tests need records that the API would not create, or a clock that the test controls.

func TestEditKeepsUnknownRuleFieldsAndUnreachableRules(t *testing.T) {
	node := newTestCluster(t).addNode()
	node.createAlias("menu", "")
	// Field 100, with the text "future".
	unknownField := append([]byte{0xa2, 0x06, 6}, "future"...)
	_, err := node.store.UpdateLink(t.Context(), "menu", func(l *link.Link) (*link.Link, error) {
		l.Rules = []*link.Rule{{Target: editedTarget}, {Target: "https://example.com/in", Countries: []string{"IN"}}}
		return l, l.Rules[0].UnmarshalVT(unknownField)
	})
	requireNoError(t, err)
	sameRules := fmt.Sprintf(`{"title":"b","rules":[{"url":%q},{"url":"https://example.com/in","countries":["IN"]}]}`, editedTarget)
	for _, patch := range []string{`{"title":"a"}`, sameRules, `{"rules":[{"url":"` + editedTarget + `","percent":5}]}`} {
		node.callAPI(200, "PATCH", "/links/menu", patch)
		record, _, err := node.store.GetRecord(t.Context(), "menu")
		if requireNoError(t, err); !bytes.Contains(record, unknownField) {
			t.Fatalf("PATCH %s removed the rule's unknown field", patch)
		}
	}
}

func TestStoredAdminKeyOfAnotherWorkspaceIsRestrictedToIt(t *testing.T) {
	node := newTestCluster(t).addNode()
	const id = "00000000000000aa"
	secret := "sf_" + id + "_secret"
	record := &store.ApiKey{Id: id, Workspace: "acme", Scopes: []string{api.ScopeAdmin}, SecretHash: new(sha256.Sum256([]byte(secret)))[:]}
	requireNoError(t, node.store.UpdateMetadata(t.Context(), store.MetadataKey{Kind: store.Keys, ID: id}, func(*store.MetadataRecord) (*store.MetadataRecord, error) {
		return &store.MetadataRecord{ApiKey: record}, nil
	}))
	sessionToken := decodeJSON[api.SessionToken](t, node.callAPIWithKey(secret, 200, "POST", "/session", "")).Key
	for _, credential := range []string{secret, sessionToken} {
		for _, path := range []string{"/backup", "/keys", "/links?workspace=default", "/workspaces/default"} {
			node.callAPIWithKey(credential, 403, "GET", path, "")
		}
		scopes := decodeJSON[api.Session](t, node.callAPIWithKey(credential, 200, "GET", "/session", "")).Scopes
		if expected := []string{api.ScopeCreate, api.ScopeRead, api.ScopeWrite, api.ScopeManage}; !slices.Equal(scopes, expected) {
			t.Errorf("scopes are %q, expected %q", scopes, expected)
		}
		code := decodeJSON[api.Link](t, node.callAPIWithKey(credential, 201, "POST", "/links", editBody)).Code
		node.callAPIWithKey(credential, 200, "GET", "/links/"+code, "")
		node.callAPIWithKey(credential, 204, "DELETE", "/links/"+code, "")
	}
}

func TestSessionTokenEndsWithItsExpiryOrItsKey(t *testing.T) {
	cluster := newTestCluster(t)
	node := cluster.addNode()
	key := node.createKey()
	adminToken := decodeJSON[api.SessionToken](t, node.callAPI(200, "POST", "/session", ""))
	keyToken := decodeJSON[api.SessionToken](t, node.callAPIWithKey(key.Key, 200, "POST", "/session", ""))
	cluster.addNode().callAPIWithKey(adminToken.Key, 200, "GET", "/keys", "")
	node.callAPIWithKey(keyToken.Key, 403, "GET", "/keys", "")
	node.callAPIWithKey(adminToken.Key, 403, "POST", "/session", "")
	node.callAPIWithKey(string(bytes.Replace([]byte(keyToken.Key), []byte(key.ID), []byte("admin"), 1)), 401, "GET", "/keys", "")

	node.callAPI(204, "DELETE", "/keys/"+key.ID, "")
	node.callAPIWithKey(keyToken.Key, 401, "GET", "/session", "")
	cluster.advanceTime(12 * time.Hour)
	node.callAPIWithKey(adminToken.Key, 401, "GET", "/session", "")
}

func TestReuseNeedsHalfOfExpiresInToRemain(t *testing.T) {
	cluster := newTestCluster(t)
	node := cluster.addNode()
	const body = `{"url":"` + originalTarget + `","expires_in":1000}`
	node.callAPI(201, "POST", "/shorten", body)
	cluster.advanceTime(499 * time.Second)
	node.callAPI(200, "POST", "/shorten", body)
	cluster.advanceTime(2 * time.Second)
	node.callAPI(201, "POST", "/shorten", body)
	node.callAPI(200, "POST", "/shorten", body)
}

func TestListingWithDeletedHasEachErasedCodeOnce(t *testing.T) {
	cluster := newTestCluster(t)
	node := cluster.addNode()
	node.createAlias("expired", `,"expires_in":1`)
	node.createAlias("deleted", "")
	node.callAPI(204, "DELETE", "/links/deleted", "")
	node.createAlias("deleted", "")
	node.callAPI(204, "DELETE", "/links/deleted", "")
	mintedCode := decodeJSON[api.Link](t, node.callAPI(201, "POST", "/links", editBody)).Code
	node.callAPI(204, "DELETE", "/links/"+mintedCode, "")
	node.createAlias("live", "")
	cluster.advanceTime(link.PurgeDelay + 24*time.Hour)
	// This request is listed in its own workspace before it fails.
	node.callAPI(409, "POST", "/links?workspace=other", `{"url":"`+editedTarget+`","alias":"expired"}`)

	for workspace, expected := range map[string]string{
		"default": "live=active " + mintedCode + "=deleted deleted=deleted expired=deleted ", "other": "",
	} {
		actual := ""
		for _, l := range decodeJSON[api.Page](t, node.callAPI(200, "GET", "/links?include=deleted&workspace="+workspace, "")).Links {
			actual += l.Code + "=" + l.State + " "
		}
		if actual != expected {
			t.Errorf("listing of %s = %q, expected %q", workspace, actual, expected)
		}
	}
}

func TestWWWHostOfTheDefaultDomainNeverResolvesToACustomDomain(t *testing.T) {
	cluster := newTestCluster(t)
	cluster.baseURL = "https://www.brand.example"
	node := cluster.addNode()
	node.callAPI(201, "POST", "/domains", `{"domain":"brand.example"}`)
	node.createAlias("sale", "")
	node.callAPI(201, "POST", "/links", `{"url":"`+editedTarget+`","alias":"sale","domain":"brand.example"}`)
	node.assertVisit("http://WWW.brand.example/sale", 302, originalTarget)
	node.assertVisit("http://brand.example/sale", 302, editedTarget)
}

func TestCountryRuleNeedsAnEdgeThatRecentlyHadACountrySource(t *testing.T) {
	cluster := newTestCluster(t)
	node := cluster.addNode()
	const body = `{"url":"` + originalTarget + `","rules":[{"url":"` + editedTarget + `","countries":["IN"]}]}`
	node.callAPI(422, "POST", "/links", body)
	requireNoError(t, cluster.addNode().advertiseCountrySource(t.Context()))
	node.callAPI(201, "POST", "/links", body)
	cluster.advanceTime(store.CountrySourceTTL + time.Minute)
	node.callAPI(422, "POST", "/links", body)
}

func TestRetiredDomainFallsBackToMintedCodesOnlyAfterCompleteLookups(t *testing.T) {
	node := newTestCluster(t).addNode()
	node.callAPI(201, "POST", "/domains", `{"domain":"go.example"}`)
	node.createAlias("menu", `,"domain":"go.example"`)
	node.callAPI(204, "DELETE", "/links/menu?domain=go.example", "")
	node.callAPI(204, "DELETE", "/domains/go.example", "")
	node.createAlias("sale", "")
	mintedCode := decodeJSON[api.Link](t, node.callAPI(201, "POST", "/links", editBody)).Code
	node.assertVisit("http://go.example/sale", 404, "")

	node.driver.failsGet = func(key table.Key) bool { return key.Table == table.NameClaims }
	node.assertVisit("http://go.example/"+mintedCode, 503, "")
	node.driver.failsGet = nil
	node.assertVisit("http://go.example/"+mintedCode, 302, editedTarget)
}

func TestCorruptRecordReturns500(t *testing.T) {
	cluster := newTestCluster(t)
	node := cluster.addNode()
	requireNoError(t, cluster.tables.Put(t.Context(), table.Put{Table: table.Links, Partition: "corrupt1", Value: []byte{0xff}, WriteTimestamp: 1}))
	node.assertVisit("/corrupt1", 500, "")
	node.callAPI(500, "GET", "/links/corrupt1", "")
}
