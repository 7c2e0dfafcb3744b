package shortcode

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

const checksumBytes = 8

// EdgeKey encrypts the permutation keys. It derives from the code key, and reveals nothing about it.
type EdgeKey struct {
	key [keyBytes]byte
	// checksum covers key and the code key's fingerprint, so a process can verify the key before anything is encrypted with it.
	checksum []byte
}

// DeriveEdgeKey returns the edge key of this code key.
func (c *Codec) DeriveEdgeKey() *EdgeKey {
	k := &EdgeKey{key: [keyBytes]byte(c.DeriveKey("edge key"))}
	k.checksum = k.computeChecksum(c.Fingerprint())
	return k
}

// ParseEdgeKey is the inverse of EdgeKey.Encode.
func ParseEdgeKey(text string) (*EdgeKey, error) {
	data, err := hex.DecodeString(text)
	if err != nil || len(data) != keyBytes+checksumBytes {
		return nil, fmt.Errorf("the edge key must be %d hex digits, as `shortfleet edge-key` prints; it has %d characters", hex.EncodedLen(keyBytes+checksumBytes), len(text))
	}
	return &EdgeKey{key: [keyBytes]byte(data), checksum: data[keyBytes:]}, nil
}

// Encode returns the key in hexadecimal.
func (k *EdgeKey) Encode() string { return hex.EncodeToString(slices.Concat(k.key[:], k.checksum)) }

// MatchesFingerprint reports whether the key derives from the code key that has this fingerprint.
func (k *EdgeKey) MatchesFingerprint(fingerprint []byte) bool {
	return bytes.Equal(k.checksum, k.computeChecksum(fingerprint))
}

func (k *EdgeKey) computeChecksum(fingerprint []byte) []byte {
	digest := sha256.Sum256(slices.Concat(k.key[:], fingerprint))
	return digest[:checksumBytes]
}

// NewAEAD returns AES-GCM under this key, with a random nonce in each ciphertext.
func (k *EdgeKey) NewAEAD() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k.key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
