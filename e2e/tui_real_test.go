//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/modeltest"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/internal/text"
)

func TestTUIGoesFromPlanToReportWithClaudeCode(t *testing.T) {
	t.Parallel()
	u, model := newTester(t), modeltest.New(t)
	u.Install("claude", "node")
	u.Setenv(model.ClaudeEnv()...)
	u.Setenv(model.Env()...)
	planToReport(t, u, model)
	if run, err := u.Store().Run("last"); err != nil || run.Coder != "claude-code" {
		t.Fatalf("the run's coder was %q (%v)", run.Coder, err)
	}
}

func TestTUIOverSSHOutlivesItsConnection(t *testing.T) {
	t.Parallel()
	u := newTester(t)
	withFlow(u, waitingFlow)
	connect := sshToSelf(t, u)
	term := connect("run start shop").See("╭ 2 Wait at the gate", "following")
	term.Resize(80, 24).Press("?").See("On this screen")
	seeStraightBorders(term)
	killProcess(t, term.Process().Pid)

	term = connect("").See("1 run going").Press("enter").See("╭ 2 Wait at the gate")
	u.Write(u.Home+"/gate", "")
	term.See("✓ passed", runEnded, "2/2").Press("R").See("╭ Report", "Say hello").Press("q")
	wantExit(t, term, 0)
}

// startSSHD starts an sshd of the test's own on loopback, with keys made for it.
// It returns a file for `ssh -F`, in which that is the host "box".
func startSSHD(t *testing.T, u *proctortest.User) (clientConfig string) {
	t.Helper()
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() == 0 {
		// As root, sshd wants the folder that its service would have made.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			t.Fatal(err)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	_ = listener.Close()
	hostKey, clientKey := u.Home+"/host_key", u.Home+"/client_key"
	for _, key := range []string{hostKey, clientKey} {
		u.Finish(u.Program("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)).Want(0)
	}
	config := u.Write(u.Home+"/sshd_config", fmt.Sprintf(
		"ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %s.pub\nSetEnv HOME=%s\nPidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\nPermitUserRC no\n",
		address,
		hostKey,
		clientKey,
		u.Home,
	))
	termtest.Start(t, u.Program("/usr/sbin/sshd", "-D", "-e", "-f", config), termtest.Options{}).See("Server listening")

	knownHosts := u.Write(u.Home+"/known_hosts", "[127.0.0.1]:"+port+" "+u.Read(hostKey+".pub"))
	return u.Write(u.Home+"/ssh_config", fmt.Sprintf(
		"Host box\nHostName 127.0.0.1\nPort %s\nUser %s\nIdentityFile %s\nIdentitiesOnly yes\nBatchMode yes\nUserKnownHostsFile %s\n",
		port,
		account.Username,
		clientKey,
		knownHosts,
	))
}

// sshToSelf returns connect, which runs proctor through an sshd, in the user's environment and no other.
func sshToSelf(t *testing.T, u *proctortest.User) (connect func(args string) *termtest.Terminal) {
	t.Helper()
	config := startSSHD(t, u)
	remote := []string{"exec", "env", "-i", `TERM="$TERM"`, `SSH_TTY="$SSH_TTY"`}
	for _, pair := range append(u.Env, proctortest.Binary(t)) {
		remote = append(remote, text.ShellWord(pair))
	}
	return func(args string) *termtest.Terminal {
		return termtest.Start(t, u.Program("ssh", "-tt", "-F", config, "box", strings.Join(remote, " ")+" "+args),
			termtest.Options{Width: 120, Height: 40, Silent: true})
	}
}
