package linkfile

import (
	"errors"
	"regexp"
	"strings"
)

const sqliteSignature = "SQLite format 3\x00"

// sqlDumpStart matches comments followed by a statement, or the first line that a dump program writes.
var sqlDumpStart = regexp.MustCompile(`(?is)^\s*(--[^\n]*\b(dump|mysql|mariadb|postgresql)\b|/\*M?!\d|` +
	`((--|#)[^\n]*\n\s*|/\*.*?\*/;?\s*)*((insert|replace) (ignore )?into \S+\s*(\(|values)|(create|drop|lock) (tables?|database) [^\n]*[(;]|` +
	`(set|use|pragma|begin|start transaction)\b[^\n;]*;\s*\n))`)

var errSQLDump = errors.New("the file is an SQL dump: export the table of links as CSV or TSV with a header row instead, " +
	`as in mysql --batch -e "SELECT * FROM yourls_url" DATABASE > links.tsv`)

// checkBinaryFormat returns an error that names the format of a file that starts with signature, if it is a known binary format.
func checkBinaryFormat(signature string) error {
	switch {
	case strings.HasPrefix(signature, sqliteSignature):
		return errors.New(`the file is an SQLite database: export the table of links instead, as in sqlite3 -csv -header FILE "SELECT * FROM urls" > links.csv`)
	case strings.HasPrefix(signature, "PGDMP"):
		return errSQLDump
	case strings.HasPrefix(signature, "\xd0\xcf\x11\xe0"):
		return errors.New("the file is an .xls workbook, or a workbook with a password: save it as .xlsx without a password, or as CSV")
	case strings.HasPrefix(signature, "\x1f\x8b"):
		return errors.New("the file is compressed with gzip: decompress it first")
	}
	return nil
}
