package useragent

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// nonASCIISymbol stands for every non-ASCII character, which only "." and negated classes match.
const nonASCIISymbol = utf8.RuneSelf

// automaton is the DFA of a case-insensitive regular expression, for lower-case text. It finds the same matches as package regexp.
// The expression must be ASCII, must not match the empty string, and can have no assertion other than ^ and $.
type automaton struct {
	// states[0] has no transition and does not match.
	states []automatonState
	// transitions has the index of the next state, for a range of symbols of each state.
	transitions []int32
	// firstStates has the state after the first symbol of a match: [0] at the start of the text, and [1] elsewhere.
	firstStates [2]transitionRow
}

type transitionRow [nonASCIISymbol + 1]int32

// automatonState has symbolCount transitions at offset, starting with that of firstSymbol. Most states have one, so whole rows would take 6 MiB.
type automatonState struct {
	offset                   int32
	firstSymbol, symbolCount byte
	isMatch, isMatchAtEnd    bool
}

// automatonBuilder runs the subset construction. A state is a list of threads, which are instruction indexes in the order of their priority.
type automatonBuilder struct {
	program        *syntax.Prog
	threadsByState [][]uint32
	stateByThreads map[string]int32
}

func mustCompileAutomaton(expression string) *automaton {
	tree, err := syntax.Parse(expression, syntax.Perl|syntax.FoldCase)
	if err != nil {
		panic(fmt.Errorf("parse the crawler list: %w", err))
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		panic(fmt.Errorf("compile the crawler list: %w", err))
	}
	a, b := new(automaton), automatonBuilder{program: program, threadsByState: [][]uint32{nil}, stateByThreads: map[string]int32{"": 0}}
	for i, assertions := range []syntax.EmptyOp{syntax.EmptyBeginText, 0} {
		_, a.firstStates[i] = b.buildState(b.appendThreads(nil, uint32(program.Start), assertions))
	}
	for len(a.states) < len(b.threadsByState) {
		a.addState(b.buildState(b.threadsByState[len(a.states)]))
	}
	return a
}

func (a *automaton) addState(state automatonState, row transitionRow) {
	for symbol, nextState := range &row {
		if nextState != 0 {
			if state.symbolCount == 0 {
				state.firstSymbol = byte(symbol)
			}
			state.symbolCount = byte(symbol) - state.firstSymbol + 1
		}
	}
	state.offset = int32(len(a.transitions))
	a.states, a.transitions = append(a.states, state), append(a.transitions, row[state.firstSymbol:][:state.symbolCount]...)
}

// appendThreads appends the instructions that index reaches without consuming a symbol, where assertions hold.
func (b *automatonBuilder) appendThreads(threads []uint32, index uint32, assertions syntax.EmptyOp) []uint32 {
	switch instruction := &b.program.Inst[index]; {
	case instruction.Op == syntax.InstAlt, instruction.Op == syntax.InstAltMatch:
		return b.appendThreads(b.appendThreads(threads, instruction.Out, assertions), instruction.Arg, assertions)
	case instruction.Op == syntax.InstCapture, instruction.Op == syntax.InstNop,
		instruction.Op == syntax.InstEmptyWidth && syntax.EmptyOp(instruction.Arg)&^assertions == 0:
		return b.appendThreads(threads, instruction.Out, assertions)
	case slices.Contains(threads, index):
		return threads
	}
	return append(threads, index)
}

func (b *automatonBuilder) isMatchThread(thread uint32) bool {
	return b.program.Inst[thread].Op == syntax.InstMatch
}

func (b *automatonBuilder) buildState(threads []uint32) (state automatonState, row transitionRow) {
	// A match has priority over the threads after it.
	if index := slices.IndexFunc(threads, b.isMatchThread); index >= 0 {
		state.isMatch, threads = true, threads[:index]
	}
	var nextThreads [nonASCIISymbol + 1][]uint32
	for _, thread := range threads {
		instruction := &b.program.Inst[thread]
		if instruction.Op == syntax.InstEmptyWidth {
			state.isMatchAtEnd = state.isMatchAtEnd || slices.ContainsFunc(b.appendThreads(nil, thread, syntax.EmptyEndText), b.isMatchThread)
			continue
		}
		first, last := rune(0), rune(nonASCIISymbol)
		if len(instruction.Rune) == 1 {
			first = unicode.ToLower(instruction.Rune[0])
			last = first
		}
		for symbol := first; symbol <= last; symbol++ {
			if instruction.MatchRune(symbol) {
				nextThreads[symbol] = b.appendThreads(nextThreads[symbol], instruction.Out, 0)
			}
		}
	}
	for symbol, next := range &nextThreads {
		if next != nil {
			row[symbol] = b.internState(next)
		}
	}
	return state, row
}

func (b *automatonBuilder) internState(threads []uint32) int32 {
	key := fmt.Sprint(threads)
	state, ok := b.stateByThreads[key]
	if !ok {
		state = int32(len(b.threadsByState))
		b.stateByThreads[key], b.threadsByState = state, append(b.threadsByState, threads)
	}
	return state
}

// appendSymbols appends the symbol of each character of a lower-case text.
func appendSymbols(symbols []byte, text string) []byte {
	for _, r := range text {
		// The long s is the only lower-case letter that folds to an ASCII one.
		if r == 'ſ' {
			r = 's'
		}
		symbols = append(symbols, byte(min(r, nonASCIISymbol)))
	}
	return symbols
}

// findMatch returns the offsets of the leftmost match that starts at or after offset. end is 0 if there is none.
func (a *automaton) findMatch(symbols []byte, offset int) (start, end int) {
	for start = offset; start < len(symbols); start++ {
		for stateIndex, i := a.firstStates[min(start, 1)][symbols[start]], start+1; stateIndex != 0; i++ {
			state := &a.states[stateIndex]
			if state.isMatch || state.isMatchAtEnd && i == len(symbols) {
				end = i
			}
			if i == len(symbols) || symbols[i]-state.firstSymbol >= state.symbolCount {
				break
			}
			stateIndex = a.transitions[state.offset+int32(symbols[i]-state.firstSymbol)]
		}
		if end > 0 {
			break
		}
	}
	return start, end
}

func (a *automaton) hasMatch(symbols []byte) bool {
	_, end := a.findMatch(symbols, 0)
	return end > 0
}

// removeMatches overwrites symbols.
func (a *automaton) removeMatches(symbols []byte) []byte {
	remainder := symbols[:0]
	for offset := 0; ; {
		start, end := a.findMatch(symbols, offset)
		if remainder = append(remainder, symbols[offset:start]...); end == 0 {
			return remainder
		}
		offset = end
	}
}
