//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

// serviceCase is a flow of one service and one check. In both, `serve ADDRESS` is a server and `get ADDRESS` asks one.
// `old` gives either the address of an older server. Nothing holds $NEW, and
// `get $RUNTIME/up` has a process outside the sandbox serve on $NEW.
type serviceCase struct{ service, check, reason string }

func runServiceCase(t *testing.T, c serviceCase, exit int, args ...string) store.Result {
	t.Helper()
	fine := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	older, container := httptest.NewServer(fine), &http.Server{Handler: fine}
	defer older.Close()
	defer func() { _ = container.Close() }()
	// Tests run side by side, so the free port is at an address of this one's own.
	_, port, _ := net.SplitHostPort(older.Listener.Addr().String())
	number := older.Listener.Addr().(*net.TCPAddr).Port
	free := fmt.Sprintf("127.9.%d.%d:%d", number>>8, number&0xff, number-20000)
	runtime := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/down") {
			_ = container.Close()
		} else if listener, err := net.Listen("tcp", free); err == nil {
			go func() { _ = container.Serve(listener) }()
		}
	}))
	defer runtime.Close()

	u := newTester(t)
	for name, script := range map[string]string{
		"serve": `exec "` + proctortest.Binary(t) + `" demo serve "$1"`,
		"get":   `exec curl -fs "http://$1/health"`,
		// Neither the flow nor its variables name the older server's port.
		"old": `exec "$@" 127.0.0.1:` + port,
	} {
		if err := os.Chmod(u.Write(u.Bin+"/"+name, "#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	withFlow(u, fmt.Sprintf("services: [%s]\nsteps: [{id: up, title: Up, checks: [{run: %q}]}]", c.service, c.check),
		"--env", "NEW="+free, "--env", "RUNTIME="+runtime.Listener.Addr().String())
	result := runShop(u, exit, args...)
	wantIn(t, result.Reason, c.reason)
	u.AwaitNoProcess()
	return result
}

func TestWhatIsNotTheServiceDoesNotPass(t *testing.T) {
	t.Parallel()
	holder := fmt.Sprintf("process %d (", os.Getpid())
	for name, c := range map[string]serviceCase{
		"an older server answers ready": {
			`{run: sleep 600, ready: old get}`, "old get", "succeeds before it has started, so the steps would test " + holder,
		},
		"a slow start, and no ready": {`{run: sleep 2; old serve}`, "old get", "which " + holder},
		"it moves to another port":   {`{run: old serve || serve $NEW, ready: get $NEW}`, "old get", "which " + holder},
		"a supervisor keeps trying": {
			`{run: 'touch up; while :; do old serve; sleep 1; done', ready: test -e up}`, "old get", "which " + holder,
		},
		"the same port at another address": {
			`{run: 'serve 127.8.0.1:$(old echo | cut -d: -f2)'}`, "old get", "the service listens on 127.8.0.1:",
		},
		"another address, and a ready that asks nothing": {
			`{run: 'serve 127.8.0.1:$(old echo | cut -d: -f2)', ready: 'true'}`, "old get", "which " + holder,
		},
		"another address, and then the taken one": {
			`{run: 'a=127.8.0.1:$(old echo | cut -d: -f2); serve $a & until get $a; do sleep 0.1; done; ` +
				`old serve; touch up; wait', ready: test -e up}`,
			"old get", "it asked for port",
		},
		"another port, and no ready":  {`{run: serve $NEW}`, "old get", "the service listens on 127.9."},
		"it lives, and never listens": {`{run: echo boom; sleep 600}`, "old get", "give the service a `ready`"},
		"a crash behind tee":          {`{run: sh -c "echo boom; exit 1" | tee log}`, "true", "left nothing running"},
		"a crash in the background": {
			`{run: 'touch up; false &', ready: test -e up}`, "sleep 0.5", "left nothing running",
		},
		"it dies later, behind tee": {
			`{run: 'timeout 600 serve $NEW & echo $! > $PROCTOR_SCRATCH/pid; wait | tee log', ready: get $NEW}`,
			`kill $(cat $PROCTOR_SCRATCH/pid)`, "stopped during the run",
		},
		"it dies, and its wrapper lives": {
			`{run: 'serve $NEW & echo $! > $PROCTOR_SCRATCH/pid; sleep 600', ready: get $NEW}`,
			`kill -9 $(cat $PROCTOR_SCRATCH/pid)`, "no longer listens on port",
		},
		"its container stops during a run": {
			`{run: get $RUNTIME/up, ready: get $NEW}`, "get $RUNTIME/down", "no longer listens on port",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runServiceCase(t, c, 3)
		})
	}
}

func TestUnusualServicesPass(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]serviceCase{
		"a daemon": {
			service: `{run: 'setsid serve $NEW > /dev/null &', ready: get $NEW}`, check: "get $NEW",
		},
		"a container":                {service: `{run: get $RUNTIME/up | tee log, ready: get $NEW}`, check: "get $NEW"},
		"a container, with no ready": {service: `{run: get $RUNTIME/up}`, check: "until get $NEW; do sleep 0.1; done"},
		"a job that is done":         {service: `{run: touch up, ready: test -e up}`, check: "sleep 0.2"},
		"an older server that it uses": {
			service: `{run: old get && serve $NEW, ready: get $NEW}`, check: "old get && get $NEW",
		},
		"an older server, and no ready": {
			service: `{run: serve $NEW}`, check: "old get && until get $NEW; do sleep 0.1; done",
		},
		"a debugger's port is taken": {service: `{run: old serve; serve $NEW, ready: get $NEW}`, check: "get $NEW"},
		"ready asks the service before": {
			service: `{run: serve $NEW, ready: get $NEW}, {run: sleep 600, ready: curl -fs $NEW/health}`, check: "get $NEW",
		},
		"the same port, another address": {
			service: `{run: 'serve 127.8.0.1:$(old echo | cut -d: -f2)', ready: 'get 127.8.0.1:$(old echo | cut -d: -f2)'}`,
			check:   "old get",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if result := runServiceCase(t, c, 0); len(result.Notices) > 0 {
				t.Errorf("notices: %q", result.Notices)
			}
		})
	}
}

func TestAWorkerWithAReadyMayStandBesideAnOlderServer(t *testing.T) {
	t.Parallel()
	result := runServiceCase(t, serviceCase{service: `{run: touch up; sleep 600, ready: test -e up}`, check: "old get"}, 0)
	wantIn(t, strings.Join(result.Notices, " "), "held before the service")
}

func TestTimeoutEndsTheWaitForAServicesPort(t *testing.T) {
	t.Parallel()
	runServiceCase(t, serviceCase{`{run: sleep 600}`, "old get", "timeout"}, 3, "--timeout", "2s")
}
