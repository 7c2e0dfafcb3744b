package api_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// sendRawAPIRequest sends the start of a request, with the client's key, on a connection that stays open until the test ends.
func sendRawAPIRequest(t *testing.T, client *harness.Client, methodAndPath, rest string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(client.URL, "http://"))
	harness.RequireNoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	harness.RequireNoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s", methodAndPath, client.APIKey, rest)
	harness.RequireNoError(t, err)
	return conn
}

func createRepeatedLinks(t *testing.T, client *harness.Client, linkCount, pathBytes int) {
	t.Helper()
	_, statuses := client.PostBatch(t, slices.Repeat([]harness.JSON{{"url": "https://example.com/" + strings.Repeat("a", pathBytes)}}, linkCount))
	harness.AssertEqual(t, "distinct statuses", slices.Compact(statuses), []int{http.StatusCreated})
}

func TestStalledUploadsLeaveMemoryForLargestBatch(t *testing.T) {
	tenant := harness.StartServer(t, "--memory", "400").CreateTenant(t)
	for range 4 {
		sendRawAPIRequest(t, tenant, "POST /api/v1/links/batch", fmt.Sprintf("Content-Length: %d\r\n\r\n%100000s", api.MaxBody, ""))
	}
	createRepeatedLinks(t, tenant, api.MaxBatch, api.MaxBody/api.MaxBatch-40)
}

func TestUnreadResponsesHoldOnlyTheirWorkspacesMemoryUntilClosed(t *testing.T) {
	server := harness.StartServer(t, "--memory", "400")
	noisy, quiet := server.CreateTenant(t), server.CreateTenant(t)
	const pagePath = "/api/v1/links?limit=1000"
	createRepeatedLinks(t, noisy, api.MaxPage, 8000)
	var connections []net.Conn
	// Each response exceeds the socket buffers, so the workspace's memory is exhausted after a few.
	for statusLine := ""; !strings.Contains(statusLine, " 503 "); {
		if len(connections) == 30 {
			t.Fatal("30 unread responses did not exhaust the workspace's memory")
		}
		conn := sendRawAPIRequest(t, noisy, "GET "+pagePath, "\r\n")
		connections = append(connections, conn)
		var err error
		statusLine, err = bufio.NewReader(conn).ReadString('\n')
		harness.RequireNoError(t, err)
	}
	createRepeatedLinks(t, quiet, api.MaxBatch, 10)
	quiet.CallAPI(t, http.MethodGet, pagePath, nil).RequireStatus(t, http.StatusOK)

	for _, conn := range connections {
		harness.RequireNoError(t, conn.Close())
	}
	harness.WaitUntil(t, time.Minute, harness.CheckCondition("the page is served again", func() bool {
		return noisy.CallAPI(t, http.MethodGet, pagePath, nil).Status == http.StatusOK
	}))
}
