package tui

import (
	"cmp"
	"strconv"
	"unicode"

	"github.com/proctor-qa/proctor/internal/lazy"
)

// encodedKey is a key as modifyOtherKeys sends it (27;MODIFIERS;CODE~), or as CSI u does (CODE;MODIFIERS u).
var encodedKey = lazy.Regexp(`\x1b\[(?:27;(\d+);(\d+)~|(\d+)[\d:]*(?:;(\d*)[\d:;]*)?u)`)

const (
	// ctrlBit is in the modifiers, which are sent with 1 added.
	ctrlBit     = 4
	keypadEnter = 57414
)

// decodeKeys restores the line breaks and tabs of a paste. With extended keys on, some
// terminals and tmux send them as they would send enter, ctrl+j or tab.
func decodeKeys(pasted string) string {
	return encodedKey().ReplaceAllStringFunc(pasted, func(sequence string) string {
		parts := encodedKey().FindStringSubmatch(sequence)
		modifiers, _ := strconv.Atoi(cmp.Or(parts[1], parts[4], "1"))
		code, _ := strconv.ParseInt(cmp.Or(parts[2], parts[3]), 10, 32)
		key := rune(code)
		if letter := unicode.ToLower(key); (modifiers-1)&ctrlBit != 0 && 'a' <= letter && letter <= 'z' {
			key = letter - 'a' + 1
		}
		switch key {
		case '\n', '\r', '\t':
			return string(key)
		case keypadEnter:
			return "\n"
		}
		return ""
	})
}
