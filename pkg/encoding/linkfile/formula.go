package linkfile

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeCell returns a cell that no spreadsheet evaluates as a formula, and that unescapeCell converts back to text.
// It prefixes a formula with an apostrophe. Text that a CSV reader would alter, because it has leading or
// trailing space or a control character, is written as an apostrophe and a quoted Go string.
func escapeCell(text string) string {
	switch {
	case strings.TrimSpace(text) != text || strings.ContainsFunc(text, unicode.IsControl) || strings.HasPrefix(text, `'"`) || hasFormulaAfter(text, ";"):
		return quoteCell(text)
	case startsWithFormula(text):
		return "'" + text
	}
	return text
}

func quoteCell(text string) string { return "'" + strings.ReplaceAll(strconv.Quote(text), ";", `\x3b`) }

// signedNumber matches a number or a phone number with a sign. It has no letters, so it cannot call a function or reference a cell.
var signedNumber = regexp.MustCompile(`^[+-][\p{Zs}(]*[.,]?\d[\d\p{Zs}().,/'’-]*([eE][+-]?\d+)?%?$`)

// EscapeFormula escapes cell as an export does if a spreadsheet could evaluate a part of it.
// It returns any other cell unchanged, including a signed number such as +1 202 555 0100.
func EscapeFormula(cell string) string {
	if signedNumber.MatchString(strings.TrimSpace(cell)) {
		return cell
	}
	// A spreadsheet that splits at another separator ignores the quotes around cell, so each line or tab can start a cell.
	for part := range strings.FieldsFuncSeq(cell, unicode.IsControl) {
		part = strings.TrimSpace(part)
		if startsWithFormula(part) && !strings.HasPrefix(part, "'") || hasFormulaAfter(part, ";") {
			return escapeCell(cell)
		}
	}
	return cell
}

func unescapeCell(cell string) string {
	rest, hasApostrophe := strings.CutPrefix(cell, "'")
	if !hasApostrophe {
		return cell
	}
	if startsWithFormula(rest) {
		return rest
	}
	if text, err := strconv.Unquote(rest); err == nil && rest[0] == '"' {
		return text
	}
	return cell
}

// startsWithFormula skips leading apostrophes, so that text which resembles an escaped formula is escaped too.
func startsWithFormula(text string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(text, "'"))
	return strings.ContainsRune("=+-@＝＋－＠", first)
}

// hasFormulaAfter reports whether a spreadsheet that splits cells at any of delimiters, which are ASCII, would find a formula in text.
func hasFormulaAfter(text, delimiters string) bool {
	for index := strings.IndexAny(text, delimiters); index >= 0; index = strings.IndexAny(text, delimiters) {
		if text = text[index+1:]; startsWithFormula(strings.TrimLeft(text, `" `)) {
			return true
		}
	}
	return false
}
