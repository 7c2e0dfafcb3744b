//go:build faults

package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// callAPI sends one attempt. It does not use pkg/client, whose automatic retries would not be recorded in the history.
func (s *scenario) callAPI(writer, method, path, idempotencyKey string, body []byte) (status int, responseBody []byte) {
	request, err := http.NewRequest(method, writer+"/api/v1"+path+"?workspace="+s.workspace, bytes.NewReader(body))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.apiKey)
	if idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", idempotencyKey)
	}
	// Without GetBody, net/http cannot retry the request either.
	request.GetBody = nil
	response, err := s.http.Do(request)
	if err != nil {
		return history.StatusNoResponse, nil
	}
	defer response.Body.Close()
	if responseBody, err = io.ReadAll(response.Body); err != nil {
		return history.StatusNoResponse, nil
	}
	return response.StatusCode, responseBody
}

// isRetryableStatus reports whether a client should retry after status.
func isRetryableStatus(status int) bool {
	return status == history.StatusNoResponse || status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests
}

func (s *scenario) generateName() string { return fmt.Sprint(s.workspace, "-", s.nameCount.Add(1)) }

func buildTarget(name string) string { return "https://example.com/" + name }

// createRequest is an idempotent create request, which can be sent any number of times.
type createRequest struct {
	idempotencyKey string
	requestIDs     []string
	body           []byte
	// isSingle is true if body is one link, not a batch.
	isSingle bool
	// isReuse is true if an earlier request with another idempotency key has created the links.
	isReuse bool
}

// newCreateRequest returns a request for linkCount links, each with its request ID in its ref field. It appends
// duplicateCount items that reuse the first link: each still consumes an ID, which exhausts a range without filling Cassandra.
func (s *scenario) newCreateRequest(linkCount, duplicateCount int, useAlias bool) createRequest {
	create := createRequest{idempotencyKey: s.generateName(), isSingle: linkCount+duplicateCount == 1}
	var items []string
	for range linkCount {
		name, aliasField := s.generateName(), ""
		if useAlias {
			aliasField = fmt.Sprintf(`,"alias":%q`, name)
		}
		create.requestIDs, items = append(create.requestIDs, name),
			append(items, fmt.Sprintf(`{"url":%q,"ref":%q%s}`, buildTarget(name), name, aliasField))
	}
	if duplicateCount > 0 {
		items[0] = `{"reuse":true,` + items[0][1:]
	}
	if create.body = []byte(items[0]); !create.isSingle {
		create.body = []byte(`{"links":[` + strings.Join(items, ",") + strings.Repeat(","+items[0], duplicateCount) + "]}")
	}
	return create
}

// attemptCreate sends create once. It returns the codes if every item was acknowledged, and otherwise the problem.
func (s *scenario) attemptCreate(writer string, create createRequest) (codes []string, problem api.Problem) {
	path, start := "/links/batch", s.history.Now()
	if create.isSingle {
		path = "/links"
	}
	status, responseBody := s.callAPI(writer, http.MethodPost, path, create.idempotencyKey, create.body)
	interval := s.history.Since(start)
	overall, batch := api.Result{Status: status}, api.Results{}
	switch status {
	case http.StatusOK:
		_ = json.Unmarshal(responseBody, &batch) // A decoding failure is reported below, as an item without a link.
	case http.StatusCreated:
		_ = json.Unmarshal(responseBody, &overall.Link)
	default:
		_ = json.Unmarshal(responseBody, &overall.Error)
	}
	writes := make([]history.Write, len(create.requestIDs))
	for i, name := range create.requestIDs {
		result := overall
		if i < len(batch.Results) {
			result = batch.Results[i]
		}
		w := &writes[i]
		*w = history.Write{Interval: interval, RequestID: name, IsReuse: create.isReuse, Target: buildTarget(name), Status: result.Status, IsAcknowledged: result.Link != nil}
		switch {
		case w.IsAcknowledged:
			w.Code, codes = result.Link.Code, append(codes, result.Link.Code)
		case !isRetryableStatus(result.Status):
			s.Errorf("create %s: status %d, %v", name, result.Status, result.Error)
		case result.Error != nil:
			problem = *result.Error
		}
	}
	s.history.WithLock(func(h *history.History) { h.Writes = append(h.Writes, writes...) })
	if len(codes) < len(create.requestIDs) {
		return nil, problem
	}
	return codes, problem
}

// retryAcrossWriters calls attempt with each writer in round-robin order until it returns true. Any goroutine may call it.
func (s *scenario) retryAcrossWriters(writers []string, attempt func(writer string) bool) {
	deadline := time.Now().Add(waitTimeout)
	for writerIndex := int(s.nameCount.Add(1)); !attempt(writers[writerIndex%len(writers)]); writerIndex++ {
		if time.Now().After(deadline) || s.Context().Err() != nil {
			s.Error("a write was never acknowledged")
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *scenario) createWithRetry(writers []string, create createRequest) (codes []string) {
	s.retryAcrossWriters(writers, func(writer string) bool {
		codes, _ = s.attemptCreate(writer, create)
		return codes != nil
	})
	return codes
}

// createLinks creates count links that the mixed traffic does not use.
func (s *scenario) createLinks(count int) []string {
	codes := s.createWithRetry(s.writers, s.newCreateRequest(count, 0, false))
	if codes == nil {
		s.FailNow()
	}
	return codes
}

func (s *scenario) editLink(writers []string, code string) {
	s.updateOrDeleteLink(writers, code, buildTarget(s.generateName()))
}

// updateOrDeleteLink sets the target of the link at code, or deletes the link if target is empty.
func (s *scenario) updateOrDeleteLink(writers []string, code, target string) {
	method, body, successStatus := http.MethodPatch, fmt.Appendf(nil, `{"url":%q}`, target), http.StatusOK
	if target == "" {
		method, body, successStatus = http.MethodDelete, nil, http.StatusNoContent
	}
	shouldRetry := false
	s.retryAcrossWriters(writers, func(writer string) bool {
		start := s.history.Now()
		status, responseBody := s.callAPI(writer, method, "/links/"+code, "", body)
		// A 404 on a retried delete means that an earlier attempt took effect. The time is unknown, so the write stays unacknowledged.
		isAlreadyDeleted := shouldRetry && target == "" && status == http.StatusNotFound
		w := history.Write{Interval: s.history.Since(start), Code: code, Target: target, Status: status, IsAcknowledged: status == successStatus}
		s.history.WithLock(func(h *history.History) { h.Writes = append(h.Writes, w) })
		if shouldRetry = isRetryableStatus(status); !shouldRetry && !isAlreadyDeleted && !w.IsAcknowledged && s.expectedViolation == "" {
			s.Errorf("%s %s: status %d, %s", method, code, status, responseBody)
		}
		return !shouldRetry
	})
}

func (s *scenario) recordRead(read history.Read) {
	s.history.WithLock(func(h *history.History) { h.Reads = append(h.Reads, read) })
}

// requestRedirect requests code from edge once, records the read, and returns the status.
func (s *scenario) requestRedirect(edge, code string) int {
	read, start := history.Read{Edge: edge, Code: code, RequestCount: 1}, s.history.Now()
	if response, err := s.http.Get(edge + "/" + code); err == nil {
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		read.Status, read.Target = response.StatusCode, response.Header.Get("Location")
	}
	read.Interval = s.history.Since(start)
	s.recordRead(read)
	return read.Status
}

// requestRedirects requests each code from each edge, and returns the number of responses for each status.
func (s *scenario) requestRedirects(edges, codes []string) map[int]int {
	statuses := map[int]int{}
	for _, edge := range edges {
		for _, code := range codes {
			statuses[s.requestRedirect(edge, code)]++
		}
	}
	return statuses
}
