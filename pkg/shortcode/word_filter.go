package shortcode

import (
	_ "embed"
	"fmt"
	"strings"
)

// A shorter word would exclude a large share of all codes.
const minWordLength = 3

// The symbols of a word are the digits and the letters without case.
const symbolCount = 36

// offensiveWords has one word per line.
//
//go:embed offensive_words.txt
var offensiveWords string

// WordFilter finds words in codes, in any letter case. The zero value has no words. It is safe for concurrent use.
type WordFilter struct {
	// nodes is a trie whose root is at index 0.
	nodes []trieNode
}

type trieNode struct {
	// children has the index of the next node for each symbol, or 0.
	children  [symbolCount]uint32
	isWordEnd bool
}

// NewWordFilter returns a filter for the built-in offensive words and additionalWords.
func NewWordFilter(additionalWords []string) (*WordFilter, error) {
	f := &WordFilter{nodes: make([]trieNode, 1)}
	for _, word := range append(strings.Fields(offensiveWords), additionalWords...) {
		if len(word) < minWordLength || len(word) > MaxLength || strings.Trim(word, alphabet) != "" {
			return nil, fmt.Errorf("the word %.40q must have %d to %d characters, each an ASCII letter or a digit", word, minWordLength, MaxLength)
		}
		f.addWord(word)
	}
	return f, nil
}

func (f *WordFilter) addWord(word string) {
	var nodeIndex uint32
	for i := range len(word) {
		symbol := toSymbol(word[i])
		if f.nodes[nodeIndex].children[symbol] == 0 {
			f.nodes[nodeIndex].children[symbol] = uint32(len(f.nodes))
			f.nodes = append(f.nodes, trieNode{})
		}
		nodeIndex = f.nodes[nodeIndex].children[symbol]
	}
	f.nodes[nodeIndex].isWordEnd = true
}

// ContainsWord reports whether a result of Codec.Encode contains one of the filter's words.
func (f *WordFilter) ContainsWord(code string) bool {
	if len(f.nodes) == 0 {
		return false
	}
	for start := range len(code) - minWordLength + 1 {
		var nodeIndex uint32
		for i := start; i < len(code); i++ {
			if nodeIndex = f.nodes[nodeIndex].children[toSymbol(code[i])]; nodeIndex == 0 {
				break
			}
			if f.nodes[nodeIndex].isWordEnd {
				return true
			}
		}
	}
	return false
}

func toSymbol(char byte) byte {
	if char <= '9' {
		return char - '0'
	}
	return char | ('a' - 'A') - 'a' + 10
}
