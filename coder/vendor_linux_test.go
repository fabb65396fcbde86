//go:build e2e

package coder

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/proctor-qa/proctor/internal/config"
	"github.com/proctor-qa/proctor/internal/modeltest"
)

// offline runs a top-level test in a network that has only loopback, so that
// a program with a made-up sign-in cannot reach its vendor.
func offline(t *testing.T, test func(*testing.T)) {
	interfaces, err := net.Interfaces()
	must(t, err)
	if len(interfaces) == 1 {
		raiseLoopback(t)
		test(t)
		return
	}
	if os.Geteuid() != 0 {
		t.Skip("a network of its own needs root")
	}
	t.Parallel()
	again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, err)
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	must(t, err)
	must(t, unix.IoctlIfreq(socket, unix.SIOCGIFFLAGS, request))
	if request.Uint16()&unix.IFF_UP == 0 {
		request.SetUint16(request.Uint16() | unix.IFF_UP)
		must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
	}
}

// A fakeVendor stands in front of a scripted model. It renews made-up subscriptions, and notes who paid for each call.
type fakeVendor struct {
	URL, certificates string

	mu sync.Mutex
	// expired refuses the first token, and revoked refuses to renew it.
	expired, revoked bool
	// refuse, if set, answers every model call.
	refuse http.HandlerFunc
	paid   []string
}

const (
	firstToken   = "first-token"
	renewedToken = "renewed-token"
)

// codexToken is a JWT, whose claims Codex reads but cannot verify.
func codexToken(signature string) string {
	part := func(json string) string { return base64.RawURLEncoding.EncodeToString([]byte(json)) }
	return part(`{"alg":"none"}`) + "." +
		part(`{"email":"qa@example.test","exp":9999999999,"https://api.openai.com/auth":`+
			`{"chatgpt_plan_type":"plus","chatgpt_account_id":"account","chatgpt_user_id":"user"}}`) + "." + signature
}

func newFakeVendor(t *testing.T, model *modeltest.Server) *fakeVendor {
	v := &fakeVendor{}
	target, err := url.Parse(model.URL)
	must(t, err)
	toModel := httputil.NewSingleHostReverseProxy(target)
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !v.answer(w, r) {
			toModel.ServeHTTP(w, r)
		}
	})
	// Claude Code takes no other address for renewing a token, so the vendor is also its proxy, and answers for
	// every host.
	secure := httptest.NewUnstartedServer(api)
	certificate := selfSigned(t, "*.anthropic.com", "*.claude.com", "claude.ai")
	secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	secure.StartTLS()
	plain := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			tunnel(w, secure.Listener.Addr().String())
			return
		}
		api(w, r)
	}))
	t.Cleanup(plain.Close)
	t.Cleanup(secure.Close)
	v.URL = plain.URL
	v.certificates = writeFile(t, t.TempDir()+"/vendor.pem",
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	return v
}

// answer leaves to the model only the calls that are paid for.
func (v *fakeVendor) answer(w http.ResponseWriter, r *http.Request) (answered bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	payer := r.Header.Get("X-Api-Key") + r.Header.Get("Authorization")
	switch renewal := strings.HasSuffix(r.URL.Path, "/oauth/token"); {
	case renewal && v.revoked:
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusUnauthorized)
	case renewal:
		_, _ = fmt.Fprintf(
			w,
			`{"access_token":%q,"id_token":%[1]q,"refresh_token":"next","expires_in":28800,"scope":"user:inference user:profile"}`,
			codexToken(renewedToken),
		)
	case r.Header.Get("Upgrade") != "":
		w.WriteHeader(http.StatusUpgradeRequired)
	case r.Method != http.MethodPost || !strings.HasPrefix(r.URL.Path, "/v1/"):
		http.Error(w, "{}", http.StatusNotFound)
	case v.expired && strings.HasSuffix(payer, firstToken):
		refusal(http.StatusUnauthorized, `"type":"authentication_error","message":"The token has expired"`)(w, r)
	case v.refuse != nil:
		v.paid = append(v.paid, payer)
		v.refuse(w, r)
	default:
		v.paid = append(v.paid, payer)
		w.Header().Del("Content-Type")
		return false
	}
	return true
}

// refusal answers with an error that has the given JSON fields, and headers in pairs.
func refusal(status int, fields string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"type":"error","error":{%s}}`, fields)
	}
}

func (v *fakeVendor) wantPaidWith(t *testing.T, credential string) {
	t.Helper()
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.paid) == 0 || !strings.HasSuffix(v.paid[len(v.paid)-1], credential) {
		t.Errorf("want the last call paid with %s, got %q", credential, v.paid)
	}
}

func tunnel(w http.ResponseWriter, address string) {
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func selfSigned(t *testing.T, hosts ...string) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), DNSNames: hosts, NotBefore: time.Now().Add(-time.Hour),
		NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "made-up vendor"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}
}

// subscriber is a trial of a user who has signed the real program in to a made-up subscription.
type subscriber struct {
	*fixture
	model  *modeltest.Server
	vendor *fakeVendor
	// signInFile is where the program keeps its token.
	signInFile string
}

// newSubscriber sets this process's environment, from which a supervisor and the probes take theirs.
func newSubscriber(t *testing.T, name string) subscriber {
	r, model := newFixture(t), modeltest.New(t)
	r.configure(name, func(c *config.Coder) { c.CLI = realProgram(name) })
	v := newFakeVendor(t, model)
	s := subscriber{fixture: r, model: model, vendor: v}
	for variable, value := range map[string]string{
		"HOME": r.home, "HTTPS_PROXY": v.URL, "NO_PROXY": "127.0.0.1", "NODE_EXTRA_CA_CERTS": v.certificates,
		"CODEX_REFRESH_TOKEN_URL_OVERRIDE": v.URL + "/oauth/token",
	} {
		t.Setenv(variable, value)
		r.addEnv(variable + "=" + value)
	}
	later := time.Now().Add(2 * time.Hour)
	switch name {
	case "claude-code":
		writeFile(t, r.home+"/.claude.json",
			`{"oauthAccount":{"emailAddress":"qa@example.test","accountUuid":"account","organizationUuid":"team"}}`)
		s.signInFile = writeFile(t, r.home+"/.claude/.credentials.json",
			fmt.Sprintf(`{"claudeAiOauth":{"accessToken":%q,"refreshToken":"first",`+
				`"expiresAt":%d,"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`,
				firstToken, later.UnixMilli()))
	case "codex":
		writeFile(t, r.home+"/.codex/config.toml",
			fmt.Sprintf("openai_base_url = %q\nchatgpt_base_url = %q\n[features]\nenable_request_compression = false\n",
				v.URL+"/v1", v.URL+"/backend"))
		s.signInFile = writeFile(t, r.home+"/.codex/auth.json",
			fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,"tokens":`+
				`{"id_token":%q,"access_token":%[2]q,"refresh_token":"first","account_id":"account"}}`,
				time.Now().UTC().Format(time.RFC3339), codexToken(firstToken)))
	default:
		// Kimi files a token under a digest of the addresses that it is for.
		digest := sha256.Sum256(fmt.Appendf(nil, `{"oauthHost":%q,"baseUrl":%q}`, v.URL, v.URL+"/v1"))
		slot := fmt.Sprintf("kimi-code-env-%x", digest[:8])
		writeFile(t, r.home+"/.kimi-code/config.toml", fmt.Sprintf(kimiSubscription, v.URL, slot))
		s.signInFile = writeFile(t, r.home+"/.kimi-code/credentials/"+slot+".json",
			fmt.Sprintf(`{"access_token":%q,"refresh_token":"first","expires_at":%d,"expires_in":7200}`,
				firstToken, later.Unix()))
	}
	return s
}

const kimiSubscription = `default_model = "kimi-code/scripted"
[providers."managed:kimi-code"]
type = "kimi"
base_url = "%[1]s/v1"
oauth = { storage = "file", key = "oauth/%[2]s", oauth_host = "%[1]s" }
[models."kimi-code/scripted"]
provider = "managed:kimi-code"
model = "scripted"
max_context_size = 200000
`

func eachSubscriber(t *testing.T, test func(t *testing.T, name string, s subscriber)) {
	offline(t, func(t *testing.T) {
		for name := range recordedAs {
			t.Run(name, func(t *testing.T) { test(t, name, newSubscriber(t, name)) })
		}
	})
}
