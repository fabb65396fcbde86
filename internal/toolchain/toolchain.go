// Package toolchain points what everyday tools write by the way out of the read-only repositories.
package toolchain

import (
	"cmp"
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
)

// movable maps a variable to the name of what it moves. A build's products are not here: a
// later command would look for them in the repository, and might find old ones.
var movable = [][2]string{
	{"COVERAGE_FILE", ".coverage"},
	{"MYPY_CACHE_DIR", "mypy"},
	{"RUFF_CACHE_DIR", "ruff"},
	{"HYPOTHESIS_STORAGE_DIRECTORY", "hypothesis"},
	{"TOX_WORK_DIR", "tox"},
	{"BOOTSNAP_CACHE_DIR", "bootsnap"},
}

//go:embed cargo.sh
var cargoWrapper string

// Redirect returns env with the tools' output sent to the folder output, which steps must be
// able to write. Wrappers and settings are put in the folder own. A variable that env sets is left alone.
func Redirect(env []string, checkouts []repo.Checkout, output, own string) ([]string, error) {
	if len(checkouts) == 0 {
		return env, nil
	}
	for _, dir := range []string{output, own} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	env = slices.Clone(env)
	for _, each := range movable {
		if value(env, each[0]) == "" {
			env = append(env, each[0]+"="+filepath.Join(output, each[1]))
		}
	}
	// Of two such options the later wins.
	cache := "-o " + text.ShellWord("cache_dir="+output+"/pytest")
	env = append(env, strings.TrimSpace("PYTEST_ADDOPTS="+cache+" "+value(env, "PYTEST_ADDOPTS")))
	env, err := redirectLFS(env, checkouts, output, own)
	if err != nil {
		return nil, err
	}
	return wrapCargo(env, checkouts, output, own)
}

// FirstUse returns env with a home in dir for dotnet, if that has never set itself up in the user's own.
func FirstUse(env []string, dir string) []string {
	if value(env, "DOTNET_CLI_HOME") != "" || find(env, "dotnet") == "" {
		return env
	}
	if done, _ := fs.Glob(os.DirFS(value(env, "HOME")), ".dotnet/*.dotnetFirstUseSentinel"); len(done) > 0 {
		return env
	}
	return append(slices.Clone(env), "DOTNET_CLI_HOME="+dir, "DOTNET_NOLOGO=1")
}

// redirectLFS moves Git LFS's storage, where even `git status` writes. Other repositories keep theirs.
func redirectLFS(env []string, checkouts []repo.Checkout, output, own string) ([]string, error) {
	if find(env, "git-lfs") == "" {
		return env, nil
	}
	file := filepath.Join(own, "gitconfig")
	// Not GIT_CONFIG_KEY_0, since an agent may withhold a variable that is named like a key.
	settings := []string{value(env, "GIT_CONFIG_PARAMETERS")}
	for _, checkout := range checkouts {
		for _, dir := range slices.Compact(slices.Clone(checkout.GitDirs)) {
			pattern := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
			for _, where := range []string{pattern, pattern + "/"} {
				settings = append(settings, singleQuoted("includeIf.gitdir:"+where+".path="+file))
			}
		}
	}
	storage := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(output + "/lfs")
	err := os.WriteFile(file, []byte("[lfs]\n\tstorage = \""+storage+"\"\n"), 0o600)
	return append(env, "GIT_CONFIG_PARAMETERS="+strings.TrimSpace(strings.Join(settings, " "))), err
}

// wrapCargo sets CARGO_TARGET_DIR for the repositories alone, so that a build in a copy stays where it is expected.
func wrapCargo(env []string, checkouts []repo.Checkout, output, own string) ([]string, error) {
	cargo := find(env, "cargo")
	if cargo == "" {
		return env, nil
	}
	var patterns []string
	for _, checkout := range checkouts {
		patterns = append(patterns, singleQuoted(checkout.Dir+"/")+"*")
	}
	script := fmt.Sprintf("#!/bin/sh\ncargo=%s output=%s\nread_only() { case $1 in %s) ;; *) false ;; esac; }\n%s",
		singleQuoted(cargo), singleQuoted(output+"/cargo"), strings.Join(patterns, "|"), cargoWrapper)
	err := os.WriteFile(filepath.Join(own, "cargo"), []byte(script), 0o700)
	return append(env, "PATH="+own+":"+value(env, "PATH")), err
}

func find(env []string, program string) string {
	for _, dir := range filepath.SplitList(cmp.Or(value(env, "PATH"), "/usr/bin")) {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(path) {
			return path
		}
	}
	return ""
}

// value reads a variable from env, where the last entry wins.
func value(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// singleQuoted quotes even a plain word, as git wants it.
func singleQuoted(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
