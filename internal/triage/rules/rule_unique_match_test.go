package rules

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t testing.TB, root, name, content string) {
	t.Helper()
	path := filepath.Join(root, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestResolveKeepsEveryOtherByte(t *testing.T) {
	for _, c := range []struct{ name, source, old, next, want string }{
		{"CRLF and BOM", "\ufeffa;\r\nb;\r\nc;\r\n", "a;\nb;\n", "x;\ny;\n", "\ufeffx;\r\ny;\r\nc;\r\n"},
		{"an edit in CRLF", "a;\nb;\n", "a;\r\nb;", "x;\r\ny;", "x;\ny;\n"},
		{"mixed line ends", "a;\r\nb;\nc;\r\n", "b;", "x;\ny;", "a;\r\nx;\ny;\nc;\r\n"},
		{"no final line end", "a;\r\nb;", "b;", "x;\ny;", "a;\r\nx;\r\ny;"},
		{"everything removed", "a;", "a;", "", ""},
	} {
		root := t.TempDir()
		write(t, root, "tests/a.ts", c.source)
		changes, found := Resolve(Project{Root: root}, []Edit{{`./tests\a.ts`, c.old, c.next}})
		if found != nil || changes[0].Path != "tests/a.ts" || changes[0].After == nil || string(changes[0].After) != c.want {
			t.Errorf("%s: got %q, %v", c.name, changes, found)
		}
	}
}

func TestResolveRefuses(t *testing.T) {
	outside, root := t.TempDir(), t.TempDir()
	write(t, outside, "a.ts", "old")
	write(t, root, "tests/a.ts", "aaa old")
	write(t, root, "tests/wide.ts", "\xff\xfeo\x00")
	write(t, root, "tests/large.ts", strings.Repeat(" ", MaxFileSize)+"old")
	if err := os.Symlink(outside, filepath.Join(root, "tests/out")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		edit       Edit
		rule, says string
	}{
		{Edit{filepath.Join(outside, "a.ts"), "old", "new"}, InsideProject, "relative"},
		{Edit{"tests/../../a.ts", "old", "new"}, InsideProject, "inside"},
		{Edit{"tests/out/a.ts", "old", "new"}, InsideProject, "symbolic link"},
		{Edit{"tests/none.ts", "old", "new"}, UniqueMatch, "no such file"},
		{Edit{"tests", "old", "new"}, UniqueMatch, "regular file"},
		{Edit{"tests/a.ts", "", "new"}, UniqueMatch, "empty"},
		{Edit{"tests/a.ts", "aa", "b"}, UniqueMatch, "more than once"},
		{Edit{"tests/a.ts", "old", "old"}, UniqueMatch, "change nothing"},
		{Edit{"tests/wide.ts", "o", "n"}, UniqueMatch, "UTF-16"},
		{Edit{"tests/large.ts", "old", "new"}, UniqueMatch, "larger"},
	} {
		changes, found := Resolve(Project{Root: root}, []Edit{c.edit})
		if changes != nil || len(found) != 1 || found[0].Rule != c.rule || !strings.Contains(found[0].Message, c.says) {
			t.Errorf("%v: got %v", c.edit, found)
		}
	}
}

func TestALinkDoesNotMakeTheApplicationATestFile(t *testing.T) {
	p := Project{Root: t.TempDir(), TestDir: "tests"}
	write(t, p.Root, "app/server.js", "// old")
	write(t, p.Root, "tests/a.spec.ts", "")
	if err := os.Symlink("../app/server.js", filepath.Join(p.Root, "tests/server.js")); err != nil {
		t.Fatal(err)
	}
	wantRule(t, Check(p, changesOf(t, p, []Edit{{"tests/server.js", "old", "new"}})), testFilesOnly.Name)
}

func TestMessagesWithholdSecrets(t *testing.T) {
	p := Project{Root: shop}
	for _, edit := range []Edit{
		settings("plum-4821", "pear-0000"),
		settings("kiwi-8453", "pear-0000"),
		orders("yuzu-0577", "pear-0000"),
		beforeNotice("await member.getByLabel('Password').fill('CANARY-typed');"),
		beforeNotice("await member.request.get('/', { headers: { Authorization: 'CANARY-header' } });"),
	} {
		found := Check(p, changesOf(t, p, []Edit{edit}))
		if len(found) == 0 || strings.Contains(found[0].Message, "CANARY") {
			t.Errorf("%v: got %v", edit, found)
		}
	}
}
