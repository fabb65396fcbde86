// Package toolchain makes tools such as cargo, pytest and Git LFS write their caches and build output outside the
// read-only repositories.
package toolchain

import (
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/proctor-qa/proctor/internal/repo"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
)

// cacheVariables pairs each variable that moves a tool's cache with the name that the cache gets. Build products are
// not moved this way: a later command would look for them in the repository, and might find old ones.
var cacheVariables = [][2]string{
	{"COVERAGE_FILE", ".coverage"},
	{"MYPY_CACHE_DIR", "mypy"},
	{"RUFF_CACHE_DIR", "ruff"},
	{"HYPOTHESIS_STORAGE_DIRECTORY", "hypothesis"},
	{"TOX_WORK_DIR", "tox"},
	{"BOOTSNAP_CACHE_DIR", "bootsnap"},
}

//go:embed cargo.sh
var cargoWrapper string

// Redirect returns env with the tools' output sent to the folder output, which steps must be able to write to.
// Wrappers and settings are written to wrapperDir. A variable that env already sets is left alone.
func Redirect(env []string, checkouts []repo.Checkout, output, wrapperDir string) ([]string, error) {
	if len(checkouts) == 0 {
		return env, nil
	}
	for _, dir := range []string{output, wrapperDir} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	env = slices.Clone(env)
	for _, each := range cacheVariables {
		if variable.Get(env, each[0]) == "" {
			env = append(env, each[0]+"="+filepath.Join(output, each[1]))
		}
	}
	// The user's own options come last, since the later of two wins.
	cache := "-o " + text.ShellWord("cache_dir="+output+"/pytest")
	env = append(env, strings.TrimSpace("PYTEST_ADDOPTS="+cache+" "+variable.Get(env, "PYTEST_ADDOPTS")))
	env, err := redirectLFS(env, checkouts, output, wrapperDir)
	if err != nil {
		return nil, err
	}
	return wrapCargo(env, checkouts, output, wrapperDir)
}

// RedirectDotnetHome returns env with dir as dotnet's home, if dotnet has not yet run its first-use setup in
// the user's home.
func RedirectDotnetHome(env []string, dir string) []string {
	if variable.Get(env, "DOTNET_CLI_HOME") != "" || variable.FindProgram(env, "/", "dotnet") == "" {
		return env
	}
	if done, _ := fs.Glob(os.DirFS(variable.Get(env, "HOME")), ".dotnet/*.dotnetFirstUseSentinel"); len(done) > 0 {
		return env
	}
	return append(slices.Clone(env), "DOTNET_CLI_HOME="+dir, "DOTNET_NOLOGO=1")
}

// redirectLFS moves Git LFS's storage, where even `git status` writes. Other repositories keep theirs.
func redirectLFS(env []string, checkouts []repo.Checkout, output, wrapperDir string) ([]string, error) {
	if variable.FindProgram(env, "/", "git-lfs") == "" {
		return env, nil
	}
	file := filepath.Join(wrapperDir, "gitconfig")
	// GIT_CONFIG_KEY_0 is not used, since a coder may withhold a variable whose name looks like a key's.
	settings := []string{variable.Get(env, "GIT_CONFIG_PARAMETERS")}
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

// wrapCargo installs a cargo wrapper that sets CARGO_TARGET_DIR only inside the repositories, so that a build in a
// copy stays where it is expected.
func wrapCargo(env []string, checkouts []repo.Checkout, output, wrapperDir string) ([]string, error) {
	cargo := variable.FindProgram(env, "/", "cargo")
	if cargo == "" {
		return env, nil
	}
	var patterns []string
	for _, checkout := range checkouts {
		patterns = append(patterns, singleQuoted(checkout.Dir+"/")+"*")
	}
	script := fmt.Sprintf("#!/bin/sh\ncargo=%s output=%s\nread_only() { case $1 in %s) ;; *) false ;; esac; }\n%s",
		singleQuoted(cargo), singleQuoted(output+"/cargo"), strings.Join(patterns, "|"), cargoWrapper)
	err := os.WriteFile(filepath.Join(wrapperDir, "cargo"), []byte(script), 0o700)
	return append(env, "PATH="+wrapperDir+":"+variable.Get(env, "PATH")), err
}

// singleQuoted quotes even a plain word, as GIT_CONFIG_PARAMETERS requires.
func singleQuoted(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
