package fleet

import (
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"

	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
)

// secrets are generated for each fleet. All but the two keys are empty unless it is secure.
type secrets struct {
	CodeKey, EdgeKey string
	User, Password   string
	// CA names a certificate. Server and Client each name a file with a key and its certificate.
	CA, Server, Client string
}

func (s secrets) clientTLS() flagtypes.TLS {
	return flagtypes.TLS{CA: s.CA, Cert: s.Client, Key: s.Client}
}

// getClientIdentity returns the SPIFFE ID in the client certificate.
func getClientIdentity() *url.URL {
	return &url.URL{Scheme: "spiffe", Host: "shortfleet.test", Path: "/client"}
}

func newSecrets(dir string, o Options) (secrets, error) {
	s := secrets{CodeKey: shortcode.GenerateKey()}
	codec, err := shortcode.New(s.CodeKey)
	if err != nil {
		return s, err
	}
	s.EdgeKey = codec.DeriveEdgeKey().Encode()
	if !o.Secure {
		return s, nil
	}
	s.User, s.Password = "shortfleet", rand.Text()
	s.CA, s.Server, s.Client = filepath.Join(dir, "ca.pem"), filepath.Join(dir, "server.pem"), filepath.Join(dir, "client.pem")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s, err
	}
	authority, err := issueCertificate("authority", &x509.Certificate{IsCA: true, KeyUsage: x509.KeyUsageCertSign}, nil)
	if err != nil {
		return s, err
	}
	// Servers are each other's clients.
	server := &x509.Certificate{DNSNames: []string{"localhost"}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	for i := range max(1, o.Cassandra) {
		server.IPAddresses = append(server.IPAddresses, net.ParseIP(getNodeHost(i)))
	}
	client := &x509.Certificate{URIs: []*url.URL{getClientIdentity()}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	for path, template := range map[string]*x509.Certificate{s.Server: server, s.Client: client} {
		issued, err := issueCertificate(filepath.Base(path), template, &authority)
		if err = errors.Join(err, os.WriteFile(path, []byte(issued.keyPEM+issued.certPEM), 0o600)); err != nil {
			return s, err
		}
	}
	return s, os.WriteFile(s.CA, []byte(authority.certPEM), 0o600)
}
