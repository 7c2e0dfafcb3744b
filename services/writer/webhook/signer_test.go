package webhook

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
)

// isSignedWith sends a test event, and verifies it with the Standard Webhooks library.
func (h *testHarness) isSignedWith(w testWebhook, secret string) bool {
	result, err := h.SendTestEvent(h.Context(), h.getStored(w), api.EventLink{})
	requireNoError(h.T, err)
	assertEqual(h.T, "the result", result, api.WebhookTestResult{Delivered: true, Status: 200})
	verifier, err := standardwebhooks.NewWebhook(secret)
	requireNoError(h.T, err)
	requests := w.listRequests()
	return verifier.VerifyIgnoringTimestamp(requests[len(requests)-1].body, requests[len(requests)-1].header) == nil
}

func TestEveryReplacedSecretSignsUntilItsOverlapEnds(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200))
		secrets := []string{w.secret}
		for range maxSecrets - 1 {
			secret, err := h.RotateSecret(h.Context(), testWorkspace, w.id)
			requireNoError(h.T, err)
			secrets = append(secrets, secret)
		}
		_, err := h.RotateSecret(h.Context(), testWorkspace, w.id)
		assertEqual(h.T, "the kind of error past the limit", apperror.KindOf(err), apperror.Conflict)
		h.skippedTime.Add(int64(secretOverlap - time.Second))
		for _, secret := range secrets {
			assertEqual(h.T, "whether a secret signs during the overlap", h.isSignedWith(w, secret), true)
		}
		time.Sleep(time.Second)
		for index, secret := range secrets {
			assertEqual(h.T, "whether a secret signs after the overlap", h.isSignedWith(w, secret), index == len(secrets)-1)
		}
		_, err = h.RotateSecret(h.Context(), testWorkspace, w.id)
		requireNoError(h.T, err)
	})
}

func TestStoredSecretIsUnreadableWithoutEncryptionKey(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200))
		encodedKey := strings.TrimPrefix(w.secret, secretPrefix)
		key, err := base64.StdEncoding.DecodeString(encodedKey)
		requireNoError(h.T, err)
		states, err := h.jobs.GetStates(h.Context(), newSlotKey(testWorkspace, 0))
		requireNoError(h.T, err)
		if !bytes.Contains(states[0], []byte(w.id)) || bytes.Contains(states[0], key) || bytes.Contains(states[0], []byte(encodedKey)) {
			h.Errorf("the stored state is %q; expected the ID and no secret", states[0])
		}

		h.signer = newSigner([32]byte{2})
		result, err := h.SendTestEvent(h.Context(), h.getStored(w), api.EventLink{})
		requireNoError(h.T, err)
		assertEqual(h.T, "the error under another key", result.Error, errSecretUnreadable.Error())
		secret, err := h.RotateSecret(h.Context(), testWorkspace, w.id)
		requireNoError(h.T, err)
		assertEqual(h.T, "whether the rotated secret signs", h.isSignedWith(w, secret), true)
	})
}
