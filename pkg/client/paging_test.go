package client

import (
	"encoding/json/v2"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestListFollowsCursorsAndStopsAtItsLimit(t *testing.T) {
	pages := map[string]api.Workspaces{"": {Workspaces: []string{"a", "b"}, NextCursor: "b"}, "b": {Workspaces: []string{"c"}}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := json.MarshalWrite(w, pages[r.URL.Query().Get("cursor")]); err != nil || !r.URL.Query().Has("limit") {
			t.Errorf("query = %q, expected a limit; error = %v", r.URL.RawQuery, err)
		}
	}))
	defer server.Close()
	c, err := New(Config{URL: server.URL, Key: "key"})
	if err != nil {
		t.Fatal(err)
	}
	if names, err := c.Workspaces(t.Context()); err != nil || !slices.Equal(names, []string{"a", "b", "c"}) {
		t.Errorf("workspaces = %q, expected a, b and c; error = %v", names, err)
	}
	if names, err := Collect(c.IterateWorkspaces(t.Context(), 1)); err != nil || !slices.Equal(names, []string{"a"}) {
		t.Errorf("workspaces = %q, expected a; error = %v", names, err)
	}
}

func TestListIgnoresThePageOfAWronglyGuessedCursor(t *testing.T) {
	// The JSON escape makes the guess `\u0062`, and the cursor "b".
	pages := map[string]string{"": `{"workspaces":["a"],"next_cursor":"\u0062"}`, "b": `{"workspaces":["c"]}`, `\u0062`: `{"workspaces":["wrong"]}`}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, pages[r.URL.Query().Get("cursor")])
	}))
	defer server.Close()
	c, err := New(Config{URL: server.URL, Key: "key"})
	if err != nil {
		t.Fatal(err)
	}
	if names, err := c.Workspaces(t.Context()); err != nil || !slices.Equal(names, []string{"a", "c"}) {
		t.Errorf("workspaces = %q, expected a and c; error = %v", names, err)
	}
}
