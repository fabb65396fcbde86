package browser

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp/kb"
)

// keystroke is a key, with the modifiers that are held for it.
type keystroke struct {
	kb.Key
	modifiers kb.Modifier
}

var modifierNames = map[string]kb.Modifier{
	"alt": kb.ModifierAlt, "control": kb.ModifierCtrl, "ctrl": kb.ModifierCtrl,
	"meta": kb.ModifierMeta, "shift": kb.ModifierShift,
}

// parseKey reads a key as the DOM names it, such as Enter, a or Control+Shift+ArrowLeft.
func parseKey(written string) (stroke keystroke, err error) {
	name := written
	for {
		held, rest, _ := strings.Cut(name, "+")
		modifier, found := modifierNames[strings.ToLower(held)]
		if !found || rest == "" {
			break
		}
		stroke.modifiers |= modifier
		name = rest
	}
	if strings.EqualFold(name, "Space") {
		name = " "
	}
	if letter, size := utf8.DecodeRuneInString(name); size == len(name) && name != "" {
		if stroke.modifiers == kb.ModifierShift {
			letter = unicode.ToUpper(letter)
		}
		stroke.Key = keyFor(letter)
		return stroke, nil
	}
	for _, key := range kb.Keys {
		if strings.EqualFold(key.Key, name) {
			stroke.Key = *key
			return stroke, nil
		}
	}
	return stroke,
		fmt.Errorf(
			"there is no key %q; name one as in Enter, Escape, Tab, ArrowDown, a or Control+a, and type text with browser fill",
			written,
		)
}

func keyFor(letter rune) kb.Key {
	// Past ASCII, the table's runes stand for keys such as Home.
	if key := kb.Keys[letter]; key != nil && letter <= unicode.MaxASCII {
		return *key
	}
	return kb.Key{Key: string(letter), Text: string(letter), Unmodified: string(letter), Print: true}
}

func (t *tab) pressKey(ctx context.Context, stroke keystroke) error {
	if stroke.Shift {
		stroke.modifiers |= kb.ModifierShift
	}
	down := input.DispatchKeyEventParams{
		Type: input.DispatchKeyEventTypeRawKeyDown, Key: stroke.Key.Key, Code: stroke.Code,
		WindowsVirtualKeyCode: stroke.Windows, Modifiers: int64(stroke.modifiers),
	}
	up := down
	up.Type = input.DispatchKeyEventTypeKeyUp
	if stroke.Print && stroke.modifiers&^kb.ModifierShift == 0 {
		// The text is sent with the key, so that a page that cancels the key also cancels the text.
		down.Type = input.DispatchKeyEventTypeKeyDown
		down.Text = stroke.Text
		down.UnmodifiedText = stroke.Unmodified
	}
	post(t.endpoint, input.DispatchKeyEvent, down)
	return ignoreClosed(do(ctx, t.endpoint, input.DispatchKeyEvent, up))
}

func selectAll() keystroke {
	if runtime.GOOS == "darwin" {
		return keystroke{keyFor('a'), kb.ModifierMeta}
	}
	return keystroke{keyFor('a'), kb.ModifierCtrl}
}

// replaceSelection types over the selection. The text is inserted all at once, since a page that echoed part of a
// secret would get it past masking. It is sent between a key-down and a key-up event, as from an on-screen keyboard,
// for pages that listen for keys.
func (t *tab) replaceSelection(ctx context.Context, typed string) error {
	if typed == "" {
		return t.pressKey(ctx, keystroke{Key: keyFor('\b')})
	}
	post(t.endpoint, input.DispatchKeyEvent,
		input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeRawKeyDown, Key: "Unidentified"})
	if err := do(ctx, t.endpoint, input.InsertText, input.InsertTextParams{Text: typed}); err != nil {
		return ignoreClosed(err)
	}
	up := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyUp, Key: "Unidentified"}
	if last, _ := utf8.DecodeLastRuneInString(typed); unicode.IsPrint(last) {
		key := keyFor(last)
		up.Key = key.Key
		up.Code = key.Code
		up.WindowsVirtualKeyCode = key.Windows
	}
	return ignoreClosed(do(ctx, t.endpoint, input.DispatchKeyEvent, up))
}
