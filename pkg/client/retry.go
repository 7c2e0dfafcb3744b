package client

import (
	"context"
	"crypto/tls"
	"encoding/json/jsontext"
	"errors"
	"net"
	"net/http"
	"time"

	"encoding/json/v2"

	"github.com/cenkalti/backoff/v5"
)

const (
	initialRetryDelay = 100 * time.Millisecond
	maxRetryDelay     = 5 * time.Second
)

// retryRequest calls attempt until it succeeds, its error is not retryable, or c.retryTimeout expires.
func (c *Client) retryRequest(ctx context.Context, r request, attempt func() error) error {
	return c.retryWhileProgressing(ctx, r, func() bool { return false }, attempt)
}

// retryWhileProgressing is retryRequest, but restarts the timeout and the backoff whenever hasProgressed returns true.
func (c *Client) retryWhileProgressing(ctx context.Context, r request, hasProgressed func() bool, attempt func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = initialRetryDelay, maxRetryDelay
	deadline := time.Now().Add(c.retryTimeout)
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil || !c.isRetryable(r, err) {
			return err
		}
		if hasProgressed() {
			delays.Reset()
			deadline = time.Now().Add(c.retryTimeout)
		}
		delay := delays.NextBackOff()
		if responseErr, ok := errors.AsType[*Error](err); ok {
			delay = max(delay, responseErr.RetryAfter)
		}
		if time.Until(deadline) < delay {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// isRetryable reports whether sending r again after err is safe and may succeed.
// If the server may have applied r, only an idempotent request is safe.
func (c *Client) isRetryable(r request, err error) bool {
	isIdempotent := r.isIdempotent || r.method == "" || r.method == http.MethodPut || r.idempotencyKey != ""
	if responseErr, ok := errors.AsType[*Error](err); ok {
		return responseErr.Status == http.StatusTooManyRequests || isIdempotent && isRetryableStatus(responseErr.Status)
	}
	if netErr, ok := errors.AsType[*net.OpError](err); ok && netErr.Op == "dial" {
		// If the server has never responded, a wrong address is more likely than a restart.
		return c.hasResponded.Load()
	}
	return isIdempotent && !isWrongServerError(err)
}

// isRetryableStatus excludes 500, which the server returns for errors that a retry cannot fix, such as a corrupt record.
func isRetryableStatus(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// isWrongServerError reports whether err indicates a peer that is not the API, as opposed to a broken connection.
func isWrongServerError(err error) bool {
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, hasOtherSchema := errors.AsType[*json.SemanticError](err)
	syntaxErr, isInvalidJSON := errors.AsType[*jsontext.SyntacticError](err)
	return isUntrusted || hasOtherSchema || isInvalidJSON && syntaxErr.ByteOffset == 0 || errors.Is(err, http.ErrSchemeMismatch)
}
