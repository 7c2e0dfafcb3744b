package visitor

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"
	"github.com/valyala/fasthttp"
)

func identifyVisitor(locator *Locator, peer string, forwardedFor ...string) Visitor {
	var header fasthttp.RequestHeader
	for _, line := range forwardedFor {
		header.Add("X-Forwarded-For", line)
	}
	return locator.IdentifyVisitor(netip.MustParseAddr(peer), &header)
}

func TestVisitorIsTheRightmostUntrustedAddress(t *testing.T) {
	locator, _ := New(Config{TrustedProxies: []string{"10.0.0.0/8", "::1"}})
	for _, testCase := range []struct {
		peer         string
		forwardedFor []string
		expected     string
	}{
		{"10.0.0.1", nil, "10.0.0.1"},
		{"192.0.2.1", []string{"203.0.113.1"}, "192.0.2.1"},
		{"::1", []string{"192.0.2.9, 203.0.113.1:4711 ,10.1.1.1"}, "203.0.113.1"},
		{"10.0.0.1", []string{"192.0.2.9", "::ffff:203.0.113.1", "10.2.2.2"}, "203.0.113.1"},
		{"10.0.0.1", []string{"203.0.113.1, unknown, 10.2.2.2"}, "10.2.2.2"},
	} {
		if actual := identifyVisitor(locator, testCase.peer, testCase.forwardedFor...).Addr.String(); actual != testCase.expected {
			t.Errorf("peer %s with X-Forwarded-For %q: Addr is %s, expected %s", testCase.peer, testCase.forwardedFor, actual, testCase.expected)
		}
	}
}

func FuzzForgedForwardedForEntriesAreIgnored(f *testing.F) {
	f.Add("192.0.2.1, ,[::1]:80")
	locator, _ := New(Config{TrustedProxies: []string{"10.0.0.0/8"}})
	f.Fuzz(func(t *testing.T, forgedEntries string) {
		if actual := identifyVisitor(locator, "10.0.0.1", forgedEntries+", 203.0.113.1").Addr.String(); actual != "203.0.113.1" {
			t.Fatalf("Addr is %s, expected 203.0.113.1", actual)
		}
		ParsePreferredLanguage([]byte(forgedEntries))
	})
}

func TestCountriesComeFromTheDatabase(t *testing.T) {
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "test", IncludeReservedNetworks: true})
	if err != nil {
		t.Fatal(err)
	}
	for network, record := range map[string]mmdbtype.Map{
		"203.0.113.0/25":   {"country": mmdbtype.Map{"iso_code": mmdbtype.String("IN")}},
		"203.0.113.128/25": {"country": mmdbtype.String("Nepal"), "country_code": mmdbtype.String("NP")},
		"2001:db8::/32":    {"continent": mmdbtype.String("Asia")},
	} {
		_, ipNet, _ := net.ParseCIDR(network)
		err = errors.Join(err, tree.Insert(ipNet, record))
	}
	var content bytes.Buffer
	_, writeErr := tree.WriteTo(&content)
	path := filepath.Join(t.TempDir(), "countries.mmdb")
	if err := errors.Join(err, writeErr, os.WriteFile(path, content.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	locator, err := New(Config{GeoIPDB: path})
	if err != nil {
		t.Fatal(err)
	}
	for addr, expected := range map[string]string{"203.0.113.1": "IN", "203.0.113.200": "NP", "2001:db8::1": "", "192.0.2.1": ""} {
		if actual := locator.LookupCountry(identifyVisitor(locator, addr)).String(); actual != expected {
			t.Errorf("the country of %s is %q, expected %q", addr, actual, expected)
		}
	}
}

func TestPreferredLanguageHasTheHighestWeight(t *testing.T) {
	for header, expected := range map[string]string{"": "", "pt-BR,pt;q=0.9": "pt-br", "en;q=0.1, mr": "mr", "de;q=0, fr;q=0.1": "fr", "mr-IN, not a language": "mr-in"} {
		if actual := ParsePreferredLanguage([]byte(header)); actual != expected {
			t.Errorf("ParsePreferredLanguage(%q) = %q, expected %q", header, actual, expected)
		}
	}
}

func TestPublicClientIsTheNearestExternalHop(t *testing.T) {
	locator, _ := New(Config{TrustedProxies: []string{"127.0.0.1", "198.51.100.1"}})
	for _, testCase := range []struct{ peer, forwardedFor, expected string }{
		{"127.0.0.1", "10.0.0.2", "invalid IP, invalid IP"},
		{"192.0.2.1", "", "192.0.2.1, invalid IP"},
		{"192.0.2.1", "203.0.113.2, 203.0.113.1", "192.0.2.1, 203.0.113.1"},
		{"127.0.0.1", "203.0.113.2, 203.0.113.1, 192.0.2.1", "192.0.2.1, 203.0.113.1"},
		{"10.0.0.1", "203.0.113.1, 192.0.2.1, 198.51.100.1", "192.0.2.1, 203.0.113.1"},
		{"127.0.0.1", "unknown, 192.0.2.1", "192.0.2.1, invalid IP"},
	} {
		var header fasthttp.RequestHeader
		header.Add("X-Forwarded-For", testCase.forwardedFor)
		v := locator.IdentifyPublicClient(netip.MustParseAddr(testCase.peer), &header)
		if actual := v.Addr.String() + ", " + v.UntrustedAddr.String(); actual != testCase.expected {
			t.Errorf("peer %s with X-Forwarded-For %q: the client is %s, expected %s", testCase.peer, testCase.forwardedFor, actual, testCase.expected)
		}
	}
}
