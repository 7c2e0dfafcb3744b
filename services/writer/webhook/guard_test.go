package webhook

import (
	"net/http"
	"net/netip"
	"strings"
	"testing"
)

// The tests in this file only compare text. They open no socket.

func TestGuardAllowsOnlyPublicAddressesAndListedNetworks(t *testing.T) {
	guard := newAddressGuard([]netip.Prefix{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fd00:1::/32")})
	for isAllowed, addresses := range map[bool]string{
		true: "11.0.0.1 172.32.0.1 2a00::1 10.1.2.3 ::ffff:10.1.2.3 fd00:1::5",
		false: "127.0.0.1 127.9.9.9 0.0.0.0 10.2.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 fe80::1 fe80::1%eth0 fd00:2::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: 2002:7f00:1::%eth0 2001::1",
	} {
		for text := range strings.FieldsSeq(addresses) {
			assertEqual(t, "whether the guard allows "+text, guard.checkAddress(netip.MustParseAddr(text)) == nil, isAllowed)
		}
	}
}

func TestInvalidURLIsRejectedWithoutQuotingItsPath(t *testing.T) {
	guard := newAddressGuard(nil)
	for text, expected := range map[string]string{
		"":                                                         "must be an http or https URL",
		"receiver.invalid/token":                                   "must be an http or https URL",
		"ftp://receiver.invalid/token":                             "must be an http or https URL",
		"https://:80/token":                                        "must be an http or https URL",
		"https://receiver.invalid/token\r\nA:b":                    "must be an http or https URL",
		"https://receiver.invalid/?token a":                        "without spaces",
		"https://me:token@receiver.invalid/":                       "password",
		"https://receiver.invalid:65536/token":                     "port 65536",
		"http://127.0.0.1/token":                                   "--webhook-networks",
		"http://[::ffff:127.0.0.1]/token":                          "--webhook-networks",
		"https://receiver.invalid/" + strings.Repeat("token", 500): "over the limit of 2048",
	} {
		if err := guard.validateURL(text); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "token") {
			t.Errorf("the error for %.60q is %v, expected one with %q", text, err, expected)
		}
	}
	requireNoError(t, guard.validateURL("HTTPS://receiver.invalid:8443/events?a=b"))
}

func FuzzAcceptedURLMakesRequest(f *testing.F) {
	for _, seed := range []string{"https://receiver.invalid/a?b#c", "http://[::1]:80", "http://a:/", "http://a/%zz"} {
		f.Add(seed)
	}
	guard := newAddressGuard(nil)
	f.Fuzz(func(t *testing.T, text string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, text, http.NoBody)
		if guard.validateURL(text) == nil && (err != nil || request.URL.Hostname() == "" || request.URL.User != nil) {
			t.Errorf("%q is accepted, but gives the request %v and the error %v", text, request, err)
		}
	})
}
