package yamlfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestRewriteChangesOnlyTheDifference(t *testing.T) {
	for name, c := range map[string]struct{ source, before, after, want string }{
		"a value keeps its comment and quotes": {
			"# top\na:   'x'  # why\nb: y\n", "a: x\nb: y", "a: z\nb: y", "# top\na: 'z'  # why\nb: y\n"},
		"a key that is not mentioned stays, and a new one goes last": {
			"name: shop\n\nsecrets: [A] # s\n", "", "known:\n  - finding: f\n    reason: r",
			"name: shop\n\nsecrets: [A] # s\n\nknown:\n  - finding: f\n    reason: r\n"},
		"an empty list is filled": {
			"known: [] # none\nz: 1\n", "{}", "known:\n  - finding: f", "known: # none\n  - finding: f\nz: 1\n"},
		"the last key is removed": {
			"name: a\nknown:\n- finding: f\n# end\n", "known: [{finding: f}]", "{}", "name: a\n# end\n"},
		"items move with their comments": {
			"l:\n  # one\n  - id: a\n    # under a\n\n  # two\n  - id: b # b\n",
			"l: [{id: a}, {id: b}]", "l: [{id: b}, {id: a}]",
			"l:\n  # two\n  - id: b # b\n\n  # one\n  - id: a\n    # under a\n"},
		"a heading outlives the item under it": {
			"l:\n- a\n\n# Part two\n\n# b\n- b\n\n- c\n", "l: [a, b, c]", "l: [a, c]", "l:\n- a\n\n# Part two\n\n- c\n"},
		"new lines follow the file's indentation": {
			"l:\n-   t: a\n    m:\n        k: v\n", "l: [{t: a, m: {k: v}}]",
			"l:\n- {t: a, m: {k: v}}\n- t: b\n  m:\n    k: |\n      x\n\n      y\n  n:\n    - 1",
			"l:\n-   t: a\n    m:\n        k: v\n-   t: b\n    m:\n        k: |\n            x\n\n            y\n    n:\n    -   1\n"},
		"the first key of an item comes and goes": {
			"l:\n  - id: a\n    t: x\n  - t: y\n", "l: [{id: a, t: x}, {t: y}]",
			"l: [{t: x}, {id: b, t: y}]", "l:\n  - t: x\n  - id: b\n    t: y\n"},
		"a block of text with a line like a comment": {
			"a: | # sh\n  x\n  # y\nb: >\n  p\n  q\n", "a: \"x\\n# y\\n\"\nb: \"p q\\n\"",
			"a: z\nb: \"p q\\n\"", "a: z # sh\nb: >\n  p\n  q\n"},
		"no last line break":                 {"a: 1\nb: 2", "a: 1", "a: 3", "a: 3\nb: 2"},
		"no last line break, after a block":  {"a: |\n  x", "a: x", "a: x\nb: 1", "a: |-\n  x\nb: 1"},
		"only comments":                      {"# hello\n", "", "a: 1", "# hello\na: 1\n"},
		"a byte order mark and Windows ends": {"\uFEFFa: é\r\n", "a: é", "a: é\nb:\n- c", "\uFEFFa: é\r\nb:\r\n  - c\r\n"},
		"brackets": {
			"a: { k: é, l: [x, y] } # c\n", "a: {k: é, l: [x, y]}",
			"a:\n  k: é\n  l:\n  - y\n  - p, q\n  m: 1", "a: { k: é, l: [y, 'p, q'], m: 1 } # c\n"},
		"brackets with comments": {
			"a: [\n  x, # ex\n  y # why\n]\n", "a: [x, y]", "a: [y, x, z]", "a: [\n  y, # why\n  x, # ex\n  z\n]\n"},
		"JSON stays JSON": {
			"{\n    \"l\": [\n        {\"t\": \"a\"}\n    ]\n}", "l: [{t: a}]", "l:\n- t: a\n- t: |\n    b\n  n: 1",
			"{\n    \"l\": [\n        {\"t\": \"a\"},\n        {\n            \"t\": \"b\\n\",\n            \"n\": 1\n        }\n    ]\n}"},
		"an alias that is edited is written out": {
			"a: &h {k: v}\nb: *h\nc: *h\n", "b: {k: v}", "b: {k: w}", "a: &h {k: v}\nb: {k: w}\nc: *h\n"},
		"an inherited key is overridden": {
			"a: &h {k: v}\nb:\n  <<: *h\n", "b: {k: v}", "b: {k: w}", "a: &h {k: v}\nb:\n  <<: *h\n  k: w\n"},
	} {
		if got, err := Rewrite(c.source, c.before, c.after); err != nil || got != c.want {
			t.Errorf("%s: %v\n%s\nwant\n%s", name, err, got, c.want)
		}
	}
}

func TestRewriteRefusesToChangeAnAliasElsewhere(t *testing.T) {
	const source = "z: 1\nl:\n  - &h {k: v}\n  - *h\n  - {<<: *h, n: 1}\n"
	for after, want := range map[string]string{
		"l: [{k: w}, {k: w}, {k: v, n: 1}]": "line 3: this edit would change or displace &h",
		"l: [{k: v, n: 1}, {k: v}, {k: v}]": "line 3: this edit would change or displace &h",
		"l: [{k: v, n: 1}]":                 "line 3: this edit would change or displace &h",
		"l: [{k: v}, {k: v}, {n: 1}]":       `line 5: this edit removes "k"`,
	} {
		if _, err := Rewrite(source, "l: [{k: v}, {k: v}, {k: v, n: 1}]", after); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", after, err)
		}
	}
}

func TestReplaceKeepsEncodingModeAndLink(t *testing.T) {
	utf16 := func(s string) string {
		s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
		return s
	}
	file, link := filepath.Join(t.TempDir(), "a.yaml"), filepath.Join(t.TempDir(), "link.yaml")
	if err := errors.Join(os.WriteFile(file, []byte(utf16("a: é # c\r\n")), 0o600),
		os.Chmod(file, 0o664), os.Symlink(file, link)); err != nil {
		t.Fatal(err)
	}
	source, decoded, err := Read(link, 100)
	edited, errEdit := Rewrite(source, decoded, "a: ü")
	if err := errors.Join(err, errEdit, Replace(link, source, edited)); err != nil {
		t.Fatal(err)
	}
	if err := Replace(link, source, "a: stale"); !errors.Is(err, ErrChanged) {
		t.Errorf("a stale edit gave %v", err)
	}
	got, _ := os.ReadFile(file)
	if info, _ := os.Stat(file); string(got) != utf16("a: ü # c\r\n") || info.Mode() != 0o664 {
		t.Errorf("got %q with mode %v", got, info.Mode())
	}
}
