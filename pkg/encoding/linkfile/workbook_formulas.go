package linkfile

import (
	"archive/zip"
	"encoding/xml"
	"io"
	"slices"
)

const (
	// uncalculatedMarker is the text of a cell whose formula has no cached value, also in a file of failed rows.
	uncalculatedMarker   = "#UNCALCULATED!"
	maxUncalculatedCount = 1_000_000
)

// uncalculatedFormulas finds the cells of a part that have a formula but no cached value, which excelize reads as empty.
type uncalculatedFormulas struct {
	// endTagOffsets has the offset of each such cell's end tag.
	endTagOffsets []int64
	cell          cellState
}

type cellState struct{ isString, hasFormula, isInValue, hasValue bool }

func (u *uncalculatedFormulas) addToken(token xml.Token, startOffset int64) error {
	switch element := token.(type) {
	case xml.StartElement:
		switch element.Name.Local {
		case "c":
			u.cell = cellState{isString: slices.Contains(element.Attr, xml.Attr{Name: xml.Name{Local: "t"}, Value: "str"})}
		case "f":
			u.cell.hasFormula = true
		case "v", "is":
			// Only a string result can be empty.
			u.cell.isInValue, u.cell.hasValue = true, u.cell.isString
		}
	case xml.CharData:
		u.cell.hasValue = u.cell.hasValue || u.cell.isInValue
	case xml.EndElement:
		if u.cell.isInValue = false; element.Name.Local == "c" && u.cell.hasFormula && !u.cell.hasValue {
			if len(u.endTagOffsets) == maxUncalculatedCount {
				return newWorkbookLimitError(maxUncalculatedCount, "formulas without a cached value")
			}
			u.endTagOffsets = append(u.endTagOffsets, startOffset)
		}
	}
	return nil
}

// copyPart copies part to archive, with uncalculatedMarker as the value of each cell that addToken has found.
func (u *uncalculatedFormulas) copyPart(archive *zip.Writer, part *zip.File) error {
	if len(u.endTagOffsets) == 0 {
		return archive.Copy(part)
	}
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	output, err := archive.Create(part.Name)
	if err != nil {
		return err
	}
	var copiedBytes int64
	for _, offset := range u.endTagOffsets {
		if _, err := io.CopyN(output, content, offset-copiedBytes); err != nil {
			return err
		}
		if _, err := io.WriteString(output, "<v>"+uncalculatedMarker+"</v>"); err != nil {
			return err
		}
		copiedBytes = offset
	}
	_, err = io.Copy(output, io.LimitReader(content, maxWorkbookXMLBytes))
	return err
}
