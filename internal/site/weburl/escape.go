package weburl

import (
	"strconv"
	"strings"
)

// The printable characters that browsers escape in each part of a URL.
var (
	pathEscapes  = escapeSet("\"<>`{}")
	queryEscapes = escapeSet(`"<>'`)
)

func escapeSet(printable string) *[256]bool {
	var set [256]bool
	for c := range set {
		set[c] = c <= ' ' || c >= 0x7f || strings.ContainsRune(printable, rune(c))
	}
	return &set
}

// escape also normalises the escapes that are there, as RFC 3986 allows.
func escape(s string, set *[256]bool) string {
	const hex = "0123456789ABCDEF"
	plain := 0
	for plain < len(s) && s[plain] != '%' && !set[s[plain]] {
		plain++
	}
	if plain == len(s) {
		return s
	}
	out := []byte(s[:plain])
	stray := false
	for i := plain; i < len(s); i++ {
		c, escaped := s[i], set[s[i]]
		if decoded, ok := escapeAt(s, i); ok {
			// After a stray percent sign, a decoded digit could form a new escape.
			c = decoded
			escaped = stray || !isUnreserved(decoded)
			i += 2
		} else if c == '%' {
			stray = true
		}
		if escaped {
			out = append(out, '%', hex[c>>4], hex[c&15])
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

func isUnreserved(c byte) bool {
	return isLetter(c) || isDigit(c) || c == '-' || c == '.' || c == '_' || c == '~'
}

func escapeAt(s string, i int) (byte, bool) {
	if s[i] != '%' || i+2 >= len(s) {
		return 0, false
	}
	n, err := strconv.ParseUint(s[i+1:i+3], 16, 8)
	return byte(n), err == nil
}

// Unescape decodes percent escapes, and keeps a percent sign that starts none.
func Unescape(s string) string {
	if !strings.Contains(s, "%") {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if decoded, ok := escapeAt(s, i); ok {
			c = decoded
			i += 2
		}
		out = append(out, c)
	}
	return string(out)
}

// Match reports whether s fits a pattern as robots.txt writes them: the
// pattern is a prefix, * stands for anything, and a final $ marks the end.
func Match(pattern, s string) bool {
	pattern, anchored := strings.CutSuffix(Unescape(pattern), "$")
	parts := strings.Split(pattern, "*")
	s, ok := strings.CutPrefix(Unescape(s), parts[0])
	for i := 1; ok && i < len(parts); i++ {
		if anchored && i == len(parts)-1 {
			return strings.HasSuffix(s, parts[i])
		}
		_, s, ok = strings.Cut(s, parts[i])
	}
	return ok && (!anchored || s == "")
}
