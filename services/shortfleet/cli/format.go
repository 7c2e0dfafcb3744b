package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"github.com/shortfleet/shortfleet/pkg/link"
)

const (
	// maxCellWidth is the terminal width to which truncateText shortens free text.
	maxCellWidth = 60
	// columnGap is the number of spaces between the columns of a table.
	columnGap = 2
)

// formatTable sanitizes the cells of rows, and aligns them by their width on a terminal. It shows the host of a URL or a domain in Unicode.
func formatTable(rows [][]string) string {
	var widths []int
	sanitizedRows := make([][]string, len(rows))
	for i, row := range rows {
		for column, cell := range row {
			cell = strings.Map(sanitizeRune, link.FormatURL(cmp.Or(cell, "-")))
			if column == len(widths) {
				widths = append(widths, 0)
			}
			sanitizedRows[i], widths[column] = append(sanitizedRows[i], cell), max(widths[column], uniseg.StringWidth(cell))
		}
	}
	var text strings.Builder
	for _, row := range sanitizedRows {
		for column, cell := range row {
			text.WriteString(cell)
			if column < len(row)-1 {
				text.WriteString(strings.Repeat(" ", widths[column]-uniseg.StringWidth(cell)+columnGap))
			}
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// formatDetails formats pairs of a label and a value, and omits those with an empty value.
func formatDetails(pairs [][]string) string {
	return formatTable(slices.DeleteFunc(pairs, func(pair []string) bool { return pair[1] == "" }))
}

// truncateText shortens text to maxCellWidth, at a grapheme cluster boundary.
func truncateText(text string) string {
	if text = link.FormatURL(text); uniseg.StringWidth(text) <= maxCellWidth {
		return text
	}
	end := 0
	for clusters, width := uniseg.NewGraphemes(text), 0; clusters.Next(); {
		if width += clusters.Width(); width >= maxCellWidth {
			break
		}
		_, end = clusters.Positions()
	}
	return text[:end] + "…"
}

func formatTime(value time.Time) string {
	if value.IsZero() {
		return ""
	}
	return value.UTC().Format("2006-01-02 15:04 UTC")
}

// formatCount returns text such as "1 link" or "2 links".
func formatCount(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

func formatOptional[T int | int64](value *T) string {
	if value == nil {
		return ""
	}
	return strconv.FormatInt(int64(*value), 10)
}

// formatIf returns text if condition is true, and "" otherwise.
func formatIf(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}
