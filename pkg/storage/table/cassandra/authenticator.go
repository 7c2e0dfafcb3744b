package cassandra

import (
	"fmt"
	"strings"

	"github.com/gocql/gocql"
)

// authenticator responds to an authenticator of any class. gocql's list of classes lacks Cassandra 5's mutual TLS
// authenticators, and protects nothing, because the server chooses the name that it reports.
type authenticator struct{ gocql.PasswordAuthenticator }

func (a authenticator) Challenge(className []byte) ([]byte, gocql.Authenticator, error) {
	// A mutual TLS authenticator takes the role from the client certificate, and ignores the response.
	if a.Username == "" && !strings.Contains(string(className), "MutualTls") {
		return nil, nil, fmt.Errorf("authentication required by %q, but --cassandra-username is empty", className)
	}
	a.AllowedAuthenticators = []string{string(className)}
	return a.PasswordAuthenticator.Challenge(className)
}
