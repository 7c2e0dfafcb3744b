// Package shortcode converts IDs to codes with a keyed permutation, so that codes neither collide nor reveal their order.
package shortcode

import (
	"crypto/aes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"math/bits"
	"strings"
)

// The lengths of minted codes.
const (
	MinLength = 8
	MaxLength = 20
)

const (
	alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	radix    = uint64(len(alphabet))
	keyBytes = 32
)

// Codec holds the code key. It is safe for concurrent use.
type Codec struct {
	key     []byte
	ciphers [MaxLength + 1]ff1
}

// GenerateKey returns a random code key in hexadecimal.
func GenerateKey() string {
	key := make([]byte, keyBytes)
	_, _ = rand.Read(key)
	return hex.EncodeToString(key)
}

// New returns the codec for a code key in the format of GenerateKey.
func New(hexKey string) (*Codec, error) {
	key, err := hex.DecodeString(hexKey)
	if err != nil || len(key) != keyBytes {
		return nil, fmt.Errorf("the code key must be %d hex digits, as `openssl rand -hex %d` prints", hex.EncodedLen(keyBytes), keyBytes)
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	c := &Codec{key: key}
	for length := MinLength; length <= MaxLength; length++ {
		c.ciphers[length] = newFF1(block, radix, length, nil)
	}
	return c, nil
}

// DeriveKey returns a key for another purpose, which reveals nothing about the code key.
func (c *Codec) DeriveKey(purpose string) []byte {
	mac := hmac.New(sha256.New, c.key)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// Fingerprint identifies the code key without revealing it.
func (c *Codec) Fingerprint() []byte { return c.DeriveKey("fingerprint") }

// Encode returns the code of id. It has as many characters as id has digits in base 62, but at least MinLength and minLength.
func (c *Codec) Encode(id uint64, minLength int) string {
	digitCount := 0
	for rest := id; rest > 0; rest /= radix {
		digitCount++
	}
	length := max(minLength, digitCount, MinLength)
	cipher := &c.ciphers[length]
	a, b := cipher.encrypt(id/cipher.moduli[1], id%cipher.moduli[1])
	var code [MaxLength]byte
	writeDigits(code[:length/2], a)
	writeDigits(code[length/2:length], b)
	return string(code[:length])
}

// HasMintedFormat reports whether a code has the length and the alphabet of a minted one. It needs no key.
func HasMintedFormat(code string) bool {
	return len(code) >= MinLength && len(code) <= MaxLength && strings.Trim(code, alphabet) == ""
}

// Decode returns the ID that Encode would convert to code, if there is one.
func (c *Codec) Decode(code string) (id uint64, ok bool) {
	if !HasMintedFormat(code) {
		return 0, false
	}
	cipher := &c.ciphers[len(code)]
	a, b := cipher.decrypt(readDigits(code[:len(code)/2]), readDigits(code[len(code)/2:]))
	high, low := bits.Mul64(a, cipher.moduli[1])
	id, carry := bits.Add64(low, b, 0)
	return id, high == 0 && carry == 0
}

// IterateCaseVariants yields the ID of every code that differs from code only in letter case. It yields none above maxCodeLength,
// which covers decades of default lengths. A longer minted code is meant to be secret, and has too many variants to check.
func (c *Codec) IterateCaseVariants(code string) iter.Seq[uint64] {
	const maxCodeLength = 10
	return func(yield func(uint64) bool) {
		if len(code) > maxCodeLength || !HasMintedFormat(code) {
			return
		}
		variant := []byte(code)
		var letterIndexes []int
		for i, char := range variant {
			if char > '9' {
				letterIndexes = append(letterIndexes, i)
			}
		}
		// Enumerate in Gray code order, so that each step changes the case of one letter.
		for step := uint(1); step < 1<<len(letterIndexes); step++ {
			variant[letterIndexes[bits.TrailingZeros(step)]] ^= 'a' - 'A'
			if id, ok := c.Decode(string(variant)); ok && !yield(id) {
				return
			}
		}
	}
}

func writeDigits(dst []byte, value uint64) {
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i], value = alphabet[value%radix], value/radix
	}
}

func readDigits(text string) (value uint64) {
	for i := range len(text) {
		value = value*radix + uint64(strings.IndexByte(alphabet, text[i]))
	}
	return value
}
