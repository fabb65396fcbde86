//go:build e2e

package sandbox

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// An sshServer allows one thing: a tunnel to Target, a web server that says "pong".
type sshServer struct {
	Port                            int
	Target, User, Key, WrongHostKey string
}

// serveSSH runs a real sshd for each connection to a loopback port.
func serveSSH(t *testing.T) sshServer {
	if os.Geteuid() == 0 {
		must(t, os.MkdirAll("/run/sshd", 0o755))
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, "pong")
	}))
	t.Cleanup(web.Close)
	s := newFixture(t, None)
	s.outside(s.base, `for key in host wrong user; do ssh-keygen -q -t ed25519 -N "" -f $key; done`)
	config := s.write("config", fmt.Sprintf(`HostKey %q
AuthorizedKeysFile %q
AuthenticationMethods publickey
StrictModes no
MaxSessions 0
AllowTcpForwarding local
AllowStreamLocalForwarding no
PermitOpen %s
`, s.base+"/host", s.base+"/user.pub", web.Listener.Addr()))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			connection, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			socket, _ := connection.File()
			_ = connection.Close()
			sshd := exec.Command("/usr/sbin/sshd", "-i", "-e", "-f", config)
			sshd.Stdin, sshd.Stdout, sshd.Env = socket, socket, []string{}
			go func() {
				defer func() { _ = socket.Close() }()
				_ = sshd.Run()
			}()
		}
	}()
	return sshServer{
		Port: listener.Addr().(*net.TCPAddr).Port, Target: web.Listener.Addr().String(),
		User: strings.TrimSpace(s.outside("/", "id -un")),
		Key:  s.outside(s.base, "cat user"), WrongHostKey: s.outside(s.base, "cat wrong.pub"),
	}
}

func TestSSHWorksOnFirstContact(t *testing.T) {
	var server sshServer
	if json.Unmarshal([]byte(os.Getenv("SSH_TEST_SERVER")), &server) != nil {
		server = serveSSH(t)
	}
	if os.Geteuid() == 0 {
		described, err := json.Marshal(server)
		must(t, err)
		rerunAsNobody(t, "-test.run=TestSSHWorksOnFirstContact", "SSH_TEST_SERVER="+string(described))
	}
	through := func(ssh string) string {
		return `printf 'GET / HTTP/1.0\r\n\r\n' | ` + ssh + " -W " + server.Target + " staging | grep pong"
	}
	eachLevel(t, func(t *testing.T, level Level) {
		s := newFixture(t, level)
		key := s.write("home/.ssh/key", server.Key)
		must(t, os.Chmod(key, 0o600))
		s.write("home/.ssh/config", fmt.Sprintf(`Host staging
  HostName 127.0.0.1
  Port %d
  User %s
  IdentityFile %q
  IdentitiesOnly yes
  ControlMaster auto
  ControlPath "%s/.ssh/cm"
`, server.Port, server.User, key, s.home))

		s.allows(through("ssh"), through("ssh -o BatchMode=yes -o StrictHostKeyChecking=yes"))
		if known, _ := os.ReadFile(s.policy.RunDir + "/ssh/known_hosts"); !strings.Contains(string(known), "ssh-ed25519") {
			t.Errorf("the run's known hosts: %q", known)
		}
		if exists(s.home + "/.ssh/known_hosts") {
			t.Error("the user's known hosts were written")
		}

		// A key that differs from the one the user knows is refused.
		s.policy.RunDir = s.base + "/next"
		s.write("home/.ssh/known_hosts", fmt.Sprintf("[127.0.0.1]:%d %s", server.Port, server.WrongHostKey))
		if output, exit := s.run(through("ssh")); exit == 0 || !strings.Contains(output, "HAS CHANGED") {
			t.Errorf("a changed host key gave status %d:\n%s", exit, output)
		}
	})
}
