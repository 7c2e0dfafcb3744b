package webhook

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

const (
	secretPrefix = "whsec_"
	secretBytes  = 32
	// secretOverlap is how long a replaced secret still signs.
	secretOverlap = 24 * time.Hour
	maxSecrets    = 10
)

var errSecretUnreadable = errors.New("the secret was encrypted under another code key; rotate it")

// signer signs deliveries according to Standard Webhooks. Secrets are stored encrypted, because edges can read every table.
type signer struct{ cipher cipher.AEAD }

func newSigner(encryptionKey [32]byte) signer {
	// Neither call fails for an AES key of this size.
	block, _ := aes.NewCipher(encryptionKey[:])
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return signer{aead}
}

func (s *Secret) hasExpired(now clock.Timestamp) bool {
	return s.ExpiresAt != 0 && clock.Timestamp(s.ExpiresAt) <= now
}

// addSecret gives w a new current secret, and returns it. At maxSecrets it fails, because the receiver may rely on any of them.
func (s signer) addSecret(w *Webhook, now clock.Timestamp) (string, error) {
	w.Secrets = slices.DeleteFunc(w.Secrets, func(secret *Secret) bool { return secret.hasExpired(now) })
	if len(w.Secrets) >= maxSecrets {
		return "", apperror.Conflict.Errorf("the webhook has %d valid secrets, which is the limit; the oldest expires at %s",
			len(w.Secrets), clock.Timestamp(w.Secrets[len(w.Secrets)-1].ExpiresAt).Time().Format(time.RFC3339))
	}
	if len(w.Secrets) > 0 {
		w.Secrets[0].ExpiresAt = int64(now.Add(secretOverlap))
	}
	key := make([]byte, secretBytes)
	_, _ = rand.Read(key)
	encryptedKey := s.cipher.Seal(nil, nil, key, []byte(w.Id)) //nolint:gosec // This cipher generates a random nonce.
	w.Secrets = slices.Insert(w.Secrets, 0, &Secret{EncryptedKey: encryptedKey})
	return secretPrefix + base64.StdEncoding.EncodeToString(key), nil
}

// signMessage returns the headers of a message, with one signature for each valid secret.
func (s signer) signMessage(w *Webhook, messageID string, now clock.Timestamp, body []byte) (http.Header, error) {
	timestamp := strconv.FormatInt(now.Time().Unix(), 10)
	var signatures []string
	for _, secret := range w.Secrets {
		key, err := s.cipher.Open(nil, nil, secret.EncryptedKey, []byte(w.Id))
		if err != nil || secret.hasExpired(now) {
			continue
		}
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(messageID + "." + timestamp + "."))
		mac.Write(body)
		signatures = append(signatures, "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	if signatures == nil {
		return nil, errSecretUnreadable
	}
	return http.Header{"Webhook-Id": {messageID}, "Webhook-Timestamp": {timestamp}, "Webhook-Signature": {strings.Join(signatures, " ")}}, nil
}
