package fleet

import (
	"bytes"
	"embed"
	"os"
	"path/filepath"
	"text/template"
)

//go:embed conf
var templates embed.FS

// templateData is the input of a server's configuration template.
type templateData struct {
	*Process
	Options Options
	Secrets secrets

	Host           string
	Port, PeerPort int
	// Datacenter, Seeds, Token and HasPeriodicSync are Cassandra's.
	Datacenter      string
	Seeds           string
	Token           int64
	HasPeriodicSync bool
}

// addServer adds a back-end process and allocates its ports.
func (f *Fleet) addServer(kind string) (templateData, error) {
	port, peerPort, err := f.ports.allocatePair()
	if err != nil {
		return templateData{}, err
	}
	c := templateData{Process: f.addProcess(kind), Options: f.options, Secrets: f.secrets, Host: loopback, Port: port, PeerPort: peerPort}
	c.Address = joinHostPort(loopback, port)
	return c, nil
}

// renderTemplate writes the template of that name into dir, and returns the file's path.
func renderTemplate(dir, name string, data any) (string, error) {
	parsed, err := template.ParseFS(templates, "conf/"+name)
	if err != nil {
		return "", err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, data); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, os.WriteFile(path, text.Bytes(), 0o600)
}
