package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/internal/variable"
)

const (
	systemSSHConfig = "/etc/ssh/ssh_config"
	defaultPath     = "/usr/local/bin:/usr/bin:/bin"
	wrapperDir      = "ssh/bin"
)

// The first value of an option wins, so the user's own choices come before the
// defaults at the end. A new control socket is ruled out: ~/.ssh is read-only.
const sshConfig = `ControlMaster no
UpdateHostKeys no
Include %s
Include %s
Host *
  StrictHostKeyChecking accept-new
  UserKnownHostsFile %s %s ~/.ssh/known_hosts ~/.ssh/known_hosts2
`

// runDirMu keeps parallel steps from using a half-written file.
var runDirMu sync.Mutex

// prepareRunDir makes the temporary folder and the ssh wrappers, and returns
// env with both in force.
func prepareRunDir(policy Policy, env []string) ([]string, error) {
	if policy.RunDir == "" {
		return env, nil
	}
	runDirMu.Lock()
	defer runDirMu.Unlock()
	if err := os.MkdirAll(policy.RunDir, 0o700); err != nil {
		return nil, err
	}
	// Steps write here too, so a link that one made must not lead these writes out of the folder.
	root, err := os.OpenRoot(policy.RunDir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	path := cmp.Or(variable.Get(env, "PATH"), defaultPath)
	temp := policy.TempDir
	if temp == "" {
		temp = filepath.Join(policy.RunDir, "tmp")
		err = root.MkdirAll("tmp", 0o700)
	} else {
		err = os.MkdirAll(temp, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if _, err := root.Lstat(wrapperDir); errors.Is(err, fs.ErrNotExist) {
		if err := wrapSSH(root, cmp.Or(variable.Get(env, "HOME"), "~"), path); err != nil {
			return nil, err
		}
	}
	return append(slices.Clone(env), "TMPDIR="+temp, "PATH="+filepath.Join(policy.RunDir, wrapperDir)+":"+path), nil
}

// wrapSSH writes an ssh configuration that keeps new host keys in the run's own
// file, and wrappers that pass it to ssh, scp and sftp.
func wrapSSH(root *os.Root, home, path string) error {
	if err := root.MkdirAll(wrapperDir, 0o700); err != nil {
		return err
	}
	hostsFile := func(name string) string { return sshWord(strings.ReplaceAll(name, "%", "%%")) }
	config := fmt.Sprintf(sshConfig, sshWord(home+"/.ssh/config"), systemSSHConfig,
		hostsFile(root.Name()+"/ssh/known_hosts"), hostsFile(home+"/.ssh/known_hosts"))
	if err := root.WriteFile("ssh/config", []byte(config), 0o600); err != nil {
		return err
	}
	for _, name := range []string{"ssh", "scp", "sftp"} {
		for _, dir := range filepath.SplitList(path) {
			if program := filepath.Join(dir, name); filepath.IsAbs(program) && exists(program) {
				script := fmt.Sprintf("#!/bin/sh\nexec %s -F %s \"$@\"\n",
					text.ShellWord(program), text.ShellWord(root.Name()+"/ssh/config"))
				if err := root.WriteFile(filepath.Join(wrapperDir, name), []byte(script), 0o700); err != nil {
					return err
				}
				break
			}
		}
	}
	return nil
}

func sshWord(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"`
}

// readSSHConfig adds a system settings file, and all that it includes, to contents.
func readSSHConfig(path string, contents map[string][]byte) {
	path = resolve(path)
	if _, seen := contents[path]; seen {
		return
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return // ssh could not read it either.
	}
	contents[path] = content
	for line := range strings.Lines(string(content)) {
		words := strings.Fields(strings.NewReplacer("=", " ", `"`, "").Replace(line))
		if len(words) == 0 || !strings.EqualFold(words[0], "include") {
			continue
		}
		for _, pattern := range words[1:] {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(filepath.Dir(systemSSHConfig), pattern)
			}
			matches, _ := filepath.Glob(pattern)
			for _, match := range matches {
				readSSHConfig(match, contents)
			}
		}
	}
}
