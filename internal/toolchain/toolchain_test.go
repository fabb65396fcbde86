package toolchain

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/repo"
)

// fakeCargo puts the target folder beside the manifest, as cargo does, and prints where it would build.
const fakeCargo = `#!/bin/sh
[ "$1" = metadata ] || exec echo "${CARGO_TARGET_DIR:-in place}"
printf '{"packages":[],"target_directory":"%s/target","version":1}\n' "$(dirname "${6:-$PWD/Cargo.toml}")"
`

func TestRedirect(t *testing.T) {
	base := t.TempDir() + "/it's [here]"
	for _, dir := range []string{"bin", "repo/built/target", "copy"} {
		if err := os.MkdirAll(base+"/"+dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"cargo", "git-lfs"} {
		if err := os.WriteFile(base+"/bin/"+name, []byte(fakeCargo), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	checkout := repo.Checkout{Dir: base + "/repo", GitDirs: []string{base + "/repo/.git"}}
	env, err := Redirect([]string{
		"PATH=" + base + "/bin:" + os.Getenv("PATH"), "HOME=" + base, "MYPY_CACHE_DIR=mine", "PYTEST_ADDOPTS=-x",
	},
		[]repo.Checkout{checkout}, base+"/out", base+"/own")
	if err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{
		"cargo build":            "/out/cargo/repo/target",
		"cd built; cargo test":   "/out/cargo/repo/built/target",
		"cd built; cargo build":  "in place",
		"cd ../copy; cargo test": "in place",
		`cargo test --manifest-path "$HOME/copy/Cargo.toml"`:            "in place",
		"echo $MYPY_CACHE_DIR $COVERAGE_FILE":                           "mine /out/.coverage",
		`eval "set -- $PYTEST_ADDOPTS"; echo $2 $3`:                     "cache_dir=/out/pytest -x",
		"git init -q; git config lfs.storage":                           "/out/lfs",
		"cd ../copy; git init -q; git config --default own lfs.storage": "own",
	} {
		command := exec.Command("/bin/sh", "-c", script)
		command.Dir, command.Env = checkout.Dir, env
		output, err := command.CombinedOutput()
		if got := strings.TrimSpace(strings.ReplaceAll(string(output), base, "")); got != want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", script, got, err, want)
		}
	}
}
