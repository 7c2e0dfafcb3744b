package webhook

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"code.dny.dev/ssrf"
)

// MaxURLBytes limits the URL of a receiver.
const MaxURLBytes = 2048

// errAddressNotAllowed omits the address, which would reveal what an internal name resolves to.
var errAddressNotAllowed = errors.New("the address is neither public nor in the server's --webhook-networks")

// addressGuard allows public addresses and those in allowedNetworks.
type addressGuard struct {
	allowedNetworks []netip.Prefix
	publicAddresses *ssrf.Guardian
}

func newAddressGuard(allowedNetworks []netip.Prefix) addressGuard {
	// Azure's host agent has an address outside the special-purpose ranges.
	azureHostAgent := netip.MustParsePrefix("168.63.129.16/32")
	return addressGuard{allowedNetworks, ssrf.New(ssrf.WithDeniedV4Prefixes(azureHostAgent))}
}

func (g addressGuard) checkAddress(address netip.Addr) error {
	// No prefix contains an address that has a zone.
	address = address.Unmap().WithZone("")
	isInAllowedNetwork := slices.ContainsFunc(g.allowedNetworks, func(network netip.Prefix) bool { return network.Contains(address) })
	if !isInAllowedNetwork && g.publicAddresses.SafeAddr(address) != nil {
		return errAddressNotAllowed
	}
	return nil
}

// checkDial is the Control function of a net.Dialer. It gets the resolved address of each connection, so no DNS response can bypass it.
func (g addressGuard) checkDial(_, hostPort string, _ syscall.RawConn) error {
	address, err := netip.ParseAddrPort(hostPort)
	if err != nil {
		return errAddressNotAllowed
	}
	return g.checkAddress(address.Addr())
}

// validateURL returns an error whose text continues the field's name. It quotes only the host, because the rest may be secret.
// It resolves no name: that only checkDial can check, because a name's addresses can change.
func (g addressGuard) validateURL(text string) error {
	if len(text) > MaxURLBytes {
		return fmt.Errorf("has %d bytes, over the limit of %d", len(text), MaxURLBytes)
	}
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || strings.Contains(text, " "):
		return errors.New("must be an http or https URL without spaces, such as https://example.com/events")
	case parsed.User != nil:
		return errors.New("must not contain a user name or a password; verify the signature of each delivery instead")
	}
	if port, err := strconv.ParseUint(parsed.Port(), 10, 16); parsed.Port() != "" && (err != nil || port == 0) {
		return fmt.Errorf("has the port %.20s; expected 1 to 65535", parsed.Port())
	}
	if address, err := netip.ParseAddr(parsed.Hostname()); err == nil && g.checkAddress(address) != nil {
		return fmt.Errorf("has the host %q: %w", address, errAddressNotAllowed)
	}
	return nil
}
