//go:build faults

package faults

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// runServeMemoryLimit creates, visits and exports a campaign. The history would not fit its links, so it records none.
func runServeMemoryLimit(s *scenario) {
	const memoryLimitMiB, linkCount = 400, 1_000_000
	p := s.useServe(fmt.Sprint("SHORTFLEET_MEMORY=", memoryLimitMiB))
	var codes []string
	for len(codes) < linkCount {
		codes = append(codes, s.createCampaignBatch(p, len(codes))...)
	}
	s.visitEachLink(p, codes)
	goClient := s.newGoClient()
	s.waitForCondition("every visit is counted", func() bool { return s.getClickCount(goClient, "") == linkCount })
	if exportedCount := s.countExportedLinks(p); exportedCount != linkCount {
		s.Errorf("the export has %d links, expected %d", exportedCount, linkCount)
	}
	s.assertPeakMemory(p, memoryLimitMiB)
}

const campaignTargetPrefix = "https://example.com/campaign?recipient="

// createCampaignBatch creates api.MaxBatch links, one for each recipient from firstRecipient on.
func (s *scenario) createCampaignBatch(p *fleet.Process, firstRecipient int) (codes []string) {
	rows := make([][]byte, api.MaxBatch)
	for i := range rows {
		rows[i] = fmt.Appendf(nil, `{"url":"%s%d","ref":"recipient-%[2]d","tags":["campaign"]}`, campaignTargetPrefix, firstRecipient+i)
	}
	body := fmt.Appendf(nil, `{"links":[%s]}`, bytes.Join(rows, []byte(",")))
	status, responseBody := s.callAPI(p.URL, http.MethodPost, "/links/batch", s.generateName(), body)
	if status != http.StatusOK {
		s.Fatalf("a batch returned status %d, expected 200: %s", status, responseBody)
	}
	var batch api.Results
	s.requireNoError(json.Unmarshal(responseBody, &batch))
	for _, result := range batch.Results {
		if result.Link == nil {
			s.Fatalf("a row returned status %d, expected 201: %v", result.Status, result.Error)
		}
		codes = append(codes, result.Link.Code)
	}
	return codes
}

// visitEachLink pipelines one request for each code. Each link's index is its recipient.
func (s *scenario) visitEachLink(p *fleet.Process, codes []string) {
	const pipelineDepth = 100
	conn := s.dialAndSend(p, "")
	reader, recipient := bufio.NewReaderSize(conn, 64<<10), 0
	var response fasthttp.Response
	for pipelinedCodes := range slices.Chunk(codes, pipelineDepth) {
		var requests []byte
		for _, code := range pipelinedCodes {
			requests = fmt.Appendf(requests, "GET /%s HTTP/1.1\r\nHost: localhost\r\nUser-Agent: %s\r\n\r\n", code, mobileUserAgent)
		}
		s.requireNoError(conn.SetDeadline(time.Now().Add(requestTimeout)))
		_, err := conn.Write(requests)
		s.requireNoError(err)
		for _, code := range pipelinedCodes {
			s.requireNoError(response.Read(reader))
			if actual, expected := string(response.Header.Peek("Location")), fmt.Sprint(campaignTargetPrefix, recipient); actual != expected {
				s.Fatalf("%s returned status %d and Location %q, expected %q", code, response.StatusCode(), actual, expected)
			}
			recipient++
		}
	}
}

// countExportedLinks runs `shortfleet export`, and counts its lines that have a campaign's target.
func (s *scenario) countExportedLinks(p *fleet.Process) (linkCount int) {
	binary, err := buildProductOnce()
	s.requireNoError(err)
	command := exec.CommandContext(s.Context(), binary, "export", "--workspace", s.workspace)
	command.Env, command.Stderr = []string{"SHORTFLEET_URL=" + p.URL, "SHORTFLEET_KEY=" + s.apiKey}, os.Stderr
	output, err := command.StdoutPipe()
	s.requireNoError(err)
	s.requireNoError(command.Start())
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(campaignTargetPrefix)) {
			linkCount++
		}
	}
	s.requireNoError(lines.Err())
	s.requireNoError(command.Wait())
	return linkCount
}
