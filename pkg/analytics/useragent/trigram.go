package useragent

import (
	"encoding/binary"
	"strings"
)

const trigramHashBits = 10

// trigramIndex finds keywords in a text of at most maxHeaderBytes. The rules search for about 90 keywords,
// and each call of strings.Contains would scan the whole header.
type trigramIndex struct {
	text string
	// last has the greatest offset of each trigram hash, and previous the next smaller one with the same hash. Both are 1-based.
	last     [1 << trigramHashBits]uint16
	previous [maxHeaderBytes]uint16
}

// hashTrigram hashes the three low bytes of trigram.
func hashTrigram(trigram uint32) uint32 { return (trigram << 8) * 0x9e3779b1 >> (32 - trigramHashBits) }

func (x *trigramIndex) indexText(text string) {
	x.text = text
	if len(text) < 3 {
		return
	}
	trigram, rest := uint32(text[0])<<8|uint32(text[1]), text[2:]
	previous := x.previous[:len(rest)]
	for i := range len(rest) {
		trigram = trigram<<8 | uint32(rest[i])
		last := &x.last[hashTrigram(trigram)]
		previous[i], *last = *last, uint16(i+1)
	}
}

// containsKeyword requires a keyword of at least three bytes.
func (x *trigramIndex) containsKeyword(keyword string) bool {
	hash, lastByte := hashTrigram(uint32(keyword[0])<<16|uint32(keyword[1])<<8|uint32(keyword[2])), keyword[len(keyword)-1]
	for offset := x.last[hash]; offset != 0; offset = x.previous[offset-1] {
		if rest := x.text[offset-1:]; len(rest) >= len(keyword) && rest[len(keyword)-1] == lastByte && strings.HasPrefix(rest, keyword) {
			return true
		}
	}
	return false
}

// foldToASCII lower-cases the letters whose lower case is ASCII, which are all that a keyword can match.
// strings.ToLower is several times slower on other scripts.
func foldToASCII(text string) string {
	const (
		kelvinSign, dottedCapitalI        = "\u212a", "\u0130"
		eachByte                   uint64 = 0x0101010101010101
	)
	var buffer [maxHeaderBytes]byte
	length := copy(buffer[:], text)
	if strings.Contains(text, kelvinSign) || strings.Contains(text, dottedCapitalI) {
		length = 0
		for i := 0; i < len(text); i, length = i+1, length+1 {
			switch buffer[length] = text[i]; {
			case strings.HasPrefix(text[i:], dottedCapitalI):
				buffer[length], i = 'i', i+len(dottedCapitalI)-1
			case strings.HasPrefix(text[i:], kelvinSign):
				buffer[length], i = 'k', i+len(kelvinSign)-1
			}
		}
	}
	// Fold eight bytes at a time. The high bit of each byte of isUpper is set for A to Z.
	for i := 0; i < length; i += 8 {
		word := binary.LittleEndian.Uint64(buffer[i:])
		lowBits := word & (0x7f * eachByte)
		isUpper := (lowBits + (0x80-'A')*eachByte) &^ (lowBits + (0x7f-'Z')*eachByte) &^ word & (0x80 * eachByte)
		binary.LittleEndian.PutUint64(buffer[i:], word|isUpper>>2)
	}
	return string(buffer[:length])
}
