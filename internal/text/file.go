package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a text file as editors save it: UTF-8, or UTF-16 with a byte
// order mark, with either line end. The result has LF line ends.
func ReadFile(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return Read(file, path, limit)
}

// Read is like ReadFile, for a stream. name appears in errors.
func Read(r io.Reader, name string, limit int64) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(r, limit+1))
	if err != nil {
		return "", err
	}
	if int64(len(raw)) > limit {
		return "", fmt.Errorf("%s is larger than the limit of %s; shorten or split it", name, Size(limit))
	}
	decoded, _, err := transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), string(raw))
	if err != nil || !utf8.ValidString(decoded) || strings.Contains(decoded, "\x00") {
		return "", fmt.Errorf("%s is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8", name)
	}
	return strings.ReplaceAll(decoded, "\r\n", "\n"), nil
}

// Size formats a byte count in the largest whole binary unit.
func Size(n int64) string {
	switch {
	case n >= 1<<30:
		return fmt.Sprintf("%d GiB", n>>30)
	case n >= 1<<20:
		return fmt.Sprintf("%d MiB", n>>20)
	case n >= 1<<10:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
