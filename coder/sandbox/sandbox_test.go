package sandbox

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestEnvironmentIsAnAllowList(t *testing.T) {
	for _, name := range []string{
		"SSH_AUTH_SOCK", "LC_TIME", "https_proxy", "SHOP_URL", "APP_MODE",
		"AWS_SECRET_ACCESS_KEY", "PROCTOR_API_KEY", "SHOP_URL_OLD",
	} {
		t.Setenv(name, "x")
	}
	env := Environment([]string{"SHOP_URL", "APP_*"})
	for name, want := range map[string]bool{
		"SSH_AUTH_SOCK": true, "LC_TIME": true, "https_proxy": true, "SHOP_URL": true, "APP_MODE": true,
		"AWS_SECRET_ACCESS_KEY": false, "PROCTOR_API_KEY": false, "SHOP_URL_OLD": false,
	} {
		if got := slices.Contains(env, name+"=x"); got != want {
			t.Errorf("%s inherited: %v", name, got)
		}
	}
}

func TestDefaultCachesFollowTheToolchain(t *testing.T) {
	tools := t.TempDir()
	if err := os.Symlink("/bin/sh", tools+"/go"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", tools)
	t.Setenv("HOME", "/home/u")
	t.Setenv("GOCACHE", "/build")
	if !slices.Contains(DefaultCaches(), "/build") {
		t.Errorf("GOCACHE is missing from %v", DefaultCaches())
	}
	t.Setenv("PATH", "")
	if caches := DefaultCaches(); len(caches) != 1 {
		t.Errorf("with no toolchain: %v", caches)
	}
}

func TestSeatbeltProfileGoesFromTheOutsideIn(t *testing.T) {
	args := seatbeltArgs(rules{
		{Path: `/t/a/"repo"`, Access: readOnly}, {Path: "/t"}, {Path: "/t/data", Access: hidden},
	}.sorted())
	want := `-D P0=/t -D P1=/t/a/"repo" -D P2=/t/data -D P3=/t/a -p (version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath "/dev"))
(allow file-read-data file-write* (subpath (param "P0")))
(allow file-read-data (subpath (param "P1")))
(deny file-write* (subpath (param "P1")))
(deny file-read-data file-write* (subpath (param "P2")))
(deny file-write-unlink (literal (param "P3")))`
	if got := strings.Join(args, " "); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestSSHIncludesAreFollowed(t *testing.T) {
	dir := resolve(t.TempDir())
	files := map[string]string{
		dir + "/main":   "# Include " + dir + "/unused\n  include=" + dir + "/*.conf\n",
		dir + "/a.conf": "Include \"" + dir + "/policy\" " + dir + "/main\n",
		dir + "/policy": "Ciphers aes256-ctr\n",
		dir + "/unused": "",
	}
	for path, content := range files {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	found := map[string][]byte{}
	readSSHConfig(dir+"/main", found)
	if got := slices.Sorted(maps.Keys(found)); !slices.Equal(got,
		[]string{dir + "/a.conf", dir + "/main", dir + "/policy"}) {
		t.Errorf("found %v", got)
	}
}
