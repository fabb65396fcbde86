package disk

import "testing"

func TestWithinComparesWholeNames(t *testing.T) {
	for _, c := range []struct {
		dir, path string
		want      bool
	}{
		{"/a", "/a", true},
		{"/a/", "/a/b", true},
		{"/", "/a", true},
		{".", "a/b", true},
		{"/a", "/a/..b", true},
		{"/a", "/ab", false},
		{"/a/b", "/a", false},
		{"/a", "/a/../b", false},
		{"/a", "a/b", false},
	} {
		if got := Within(c.dir, c.path); got != c.want {
			t.Errorf("Within(%q, %q) is %v", c.dir, c.path, got)
		}
	}
}

func TestExpandHomeChangesOnlyALeadingTilde(t *testing.T) {
	for path, want := range map[string]string{
		"~": "/home/ann", "~/a": "/home/ann/a", "~bo/a": "~bo/a", "a/~/b": "a/~/b", "": "",
	} {
		if got := ExpandHome("/home/ann", path); got != want {
			t.Errorf("%q became %q", path, got)
		}
	}
}
