//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/flow"
	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/store"
)

func TestRunKilledAtRandom(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, 5)
	u, _ := newJudgedTester(t)
	withFlow(u, `services: [{run: setsid sleep 615 & exec sleep 616, ready: 'true'}]
steps:
  - {id: a, title: A, checks: [{run: 'setsid sleep 617 &'}]}
  - {id: b, title: B, criteria: [The total is 25.00]}
  - {id: c, title: C, parallel: true, checks: [{run: 'true'}]}
  - {id: d, title: D, parallel: true, criteria: [The total is 25.00]}
  - {id: e, title: E, checks: [{run: 'false'}]}
`)
	whole := runShop(u, 1)
	c.run(func() bool {
		id := strings.TrimSpace(u.Run("run", "start", "shop", "--no-follow").Want(0).Stdout)
		c.sleepWithin(whole.Ended.Sub(whole.Started))
		killProctor(t, u, c.toss())
		follow := u.Run("run", "follow", id, "--json")
		result := follow.Result()
		if result.Status == store.Interrupted {
			wantEnding(t, follow.Want(3).Result(), store.Interrupted, "killed")
		} else {
			follow.Want(1)
		}
		wantAcknowledgedStepsKept(t, u, result)
		u.AwaitNoProcess()
		return result.Status == store.Interrupted
	})
	must(t, u.Store().Check())
	wantSteps(t, u.Run("run", "resume", "last", "--json").Want(1).Result(), "a=passed b=passed c=passed d=passed e=failed")
}

// warehouse is a server that knows what each run has made and not removed. It times kills by its
// requests, which reaches the moments between a change on the server and proctor's record of it.
type warehouse struct {
	*proctortest.User
	t        *testing.T
	campaign *campaign
	junit    string

	mu       sync.Mutex
	requests int
	// stock holds a shelf for each run's PROCTOR_UNIQUE, and numbered boxes. counted holds the shelves that were read.
	stock, counted map[string]bool
	// kill is called at request number killAt.
	killAt int
	kill   func()
}

const (
	shelfSetup    = "setup: [{id: shelf, title: Put up a shelf, checks: [{http: PUT $API/stock/$PROCTOR_UNIQUE}]}]\n"
	shelfTeardown = "  - {id: unshelve, title: Take the shelf down, checks: [{http: DELETE $API/stock/$PROCTOR_UNIQUE}]}\n"
	boxTeardown   = "  - {id: unbox, title: Remove the box, checks: [{http: DELETE $API/stock/$BOX}]}\n"
	boxSteps      = `steps:
  - {id: box, title: Add a box, checks: [{http: POST $API/stock, capture: {BOX: {json: .id}}}, {http: GET $API/stock/$BOX}]}
  - {id: count, title: Count, checks: [{run: 'setsid sleep 618 &'}, {http: GET $API/stock/$PROCTOR_UNIQUE}]}
`
)

func newWarehouse(t *testing.T, shortForm int) *warehouse {
	w := &warehouse{
		User: newTester(t), t: t, campaign: newCampaign(t, shortForm), stock: map[string]bool{}, counted: map[string]bool{},
	}
	server := httptest.NewServer(w)
	t.Cleanup(server.Close)
	w.junit = w.Home + "/junit.xml"
	w.Setenv("API=" + server.URL)
	return w
}

func (w *warehouse) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	name, isStock := strings.CutPrefix(r.URL.Path, "/stock")
	name = strings.TrimPrefix(name, "/")
	if !isStock {
		http.NotFound(reply, r)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests++
	switch r.Method {
	case http.MethodPost:
		name = fmt.Sprint("box-", w.requests)
		w.stock[name] = true
	case http.MethodPut:
		w.stock[name] = true
	case http.MethodDelete:
		delete(w.stock, name)
	default:
		w.counted[name] = w.stock[name]
		if !w.stock[name] {
			reply.WriteHeader(http.StatusNotFound)
		}
	}
	if w.requests == w.killAt {
		w.kill()
	}
	_, _ = fmt.Fprintf(reply, `{"id":%q}`, name)
}

// holds returns what is in stock, and how many requests have come.
func (w *warehouse) holds() (left []string, requests int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Keys(w.stock)), w.requests
}

// runWhole makes a run that passes, and counts its requests.
func (w *warehouse) runWhole(args ...string) (requests int) {
	w.t.Helper()
	_, before := w.holds()
	w.Run(append(args, "--junit", w.junit)...).Want(0)
	w.wantNothingLeft()
	_, after := w.holds()
	return after - before
}

// runKilled kills a command at its nth request: before the reply, or a moment after it. It checks what holds
// after any kill.
func (w *warehouse) runKilled(nth int, args ...string) (result store.SuiteResult) {
	w.t.Helper()
	all := w.campaign.toss()
	delay := time.Duration(w.campaign.IntN(2)*w.campaign.IntN(20)) * time.Millisecond
	// A quick run may end within any delay. After a few misses the kill comes before the reply, where it must land.
	if w.campaign.reach < 0.4 {
		delay = 0
	}
	killed := make(chan struct{})
	kill := func() {
		killProctor(w.t, w.User, all)
		close(killed)
	}
	w.mu.Lock()
	w.killAt, w.kill = w.requests+nth, kill
	if delay > 0 {
		w.kill = func() { time.AfterFunc(delay, kill) }
	}
	killAt := w.killAt
	w.mu.Unlock()
	w.Write(w.junit, `<testsuites tests="1" failures="0" errors="0"/>`)
	command := w.Run(append(args, "--junit", w.junit)...)
	if _, requests := w.holds(); requests < killAt {
		w.t.Fatalf("request %d never came: %s", nth, command)
	}
	<-killed

	w.Run("run", "show", "last", "--json").Decode(&result)
	w.AwaitNoProcess()
	must(w.t, w.Store().Check())
	if result.Status != store.Passed &&
		(result.Status != store.Interrupted || command.Exit == 0 || !strings.Contains(w.Read(w.junit), "<error")) {
		w.t.Fatalf("after a kill the run is %s (%s), with this JUnit file:\n%s\n%s",
			result.Status, result.Reason, w.Read(w.junit), command)
	}
	wantAcknowledgedStepsKept(w.t, w.User, result.Result)
	w.wantNoRunGoing()
	return result
}

func (w *warehouse) wantNoRunGoing() {
	w.t.Helper()
	runs, err := w.Store().Runs(store.RunFilter{})
	must(w.t, err)
	if i := slices.IndexFunc(runs, func(run store.Run) bool { return run.Status == store.Running }); i >= 0 {
		w.t.Fatalf("run %s is still listed as running", runs[i].ID)
	}
}

// wantTruthful holds a flow's result to what the server saw.
func (w *warehouse) wantTruthful(result store.Result) {
	w.t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	shelfLeft := w.stock[result.Unique]
	if result.Status == store.Passed && (shelfLeft || !w.counted[result.Unique]) {
		w.t.Fatalf("run %s passed without doing all its steps", result.ID)
	}
	if shelfLeft && len(result.TeardownOwed()) == 0 {
		w.t.Fatalf("run %s left its shelf, and owes no teardown: %+v", result.ID, result.Steps)
	}
}

// wantNothingLeft allows a box whose id a kill may have cost, provided that the output says so.
func (w *warehouse) wantNothingLeft(outputs ...proctortest.Output) {
	w.t.Helper()
	warnings := strings.Count(fmt.Sprint(outputs), `"Add a box"`+" ran but")
	left, _ := w.holds()
	if len(left) > warnings ||
		slices.ContainsFunc(left, func(name string) bool { return !strings.HasPrefix(name, "box-") }) {
		w.t.Fatalf("%v is left after:\n%s", left, outputs)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.stock)
}

func (w *warehouse) pickRequest(requests int) int {
	return 1 + int(w.campaign.moment()*float64(requests))
}

// settle has a killed flow's teardown run or the flow resumed, by turns.
func (w *warehouse) settle(killed store.Result) {
	w.t.Helper()
	w.wantTruthful(killed)
	if len(killed.TeardownOwed()) == 0 {
		w.wantNothingLeft()
		return
	}
	w.Run("run", "show", killed.ID).Want(0, "proctor run teardown "+killed.ID)
	verb := "teardown"
	stepsLeft := slices.ContainsFunc(killed.Steps, func(s store.Step) bool {
		return s.Phase == flow.PhaseTest && s.Status != store.Passed
	})
	if stepsLeft && w.campaign.landed%2 == 0 {
		verb = "resume"
	}
	w.wantNothingLeft(w.Run("run", verb, killed.ID).Want(0))
	w.Run("run", "teardown", killed.ID).Want(2, "nothing left")
}

func TestTeardownKilledAtRandom(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, 6)
	withFlow(w.User, shelfSetup+boxSteps+"teardown:\n"+boxTeardown+shelfTeardown, "--env", "API")
	requests := w.runWhole("run", "start", "shop")
	w.campaign.run(func() bool {
		killed := w.runKilled(w.pickRequest(requests), "run", "start", "shop").Result
		w.settle(killed)
		return killed.Status == store.Interrupted
	})
}

// The command that makes up for a kill may be killed too.
func TestLaterTeardownKilledAtRandom(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, 2)
	withFlow(w.User, shelfSetup+boxSteps+"teardown:\n"+boxTeardown+shelfTeardown, "--env", "API")
	const countRequest, laterRequests = 4, 2
	w.campaign.run(func() bool {
		first := w.runKilled(countRequest, "run", "start", "shop").Result
		if len(first.TeardownOwed()) < laterRequests {
			w.settle(first)
			return false
		}
		verb := "teardown"
		if first.Steps[2].Status != store.Passed && w.campaign.toss() {
			verb = "resume"
		}
		second := w.runKilled(w.pickRequest(laterRequests), "run", verb, first.ID).Result
		if len(second.TeardownOwed()) > 0 {
			w.Run("run", "teardown", second.ID).Want(0)
		}
		w.wantNothingLeft()
		w.Run("run", "teardown", first.ID).Want(2, "nothing left")
		return second.Status == store.Interrupted
	})
}

func TestSuiteKilledAtRandom(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, 4)
	// Only the runs that are killed have the service, since a whole run would wait for it to open a port.
	serve := func(services string) {
		w.Write("qa/proctor.yaml",
			"environments: {local: {services: ["+services+"]}}\n"+shelfSetup+"teardown:\n"+shelfTeardown)
	}
	serve("")
	names := []string{"a", "b", "c"}
	for _, name := range names {
		w.Write("qa/"+name+".flow.yaml", boxSteps+"teardown:\n"+boxTeardown)
	}
	w.Commit()
	test := []string{"test", "--jobs", "2", "--env", "API"}
	requests := w.runWhole(test...)
	w.campaign.run(func() bool {
		serve("{run: setsid sleep 619 & exec sleep 620, ready: 'true'}")
		killed := w.runKilled(w.pickRequest(requests), test...)
		serve("")
		owed, again := false, slices.Clone(names)
		for _, run := range killed.Runs {
			w.wantTruthful(run.Result)
			owed = owed || len(run.TeardownOwed()) > 0
			if run.Status == store.Passed {
				again = slices.DeleteFunc(again, func(name string) bool { return name == run.Name })
			}
		}
		var said []proctortest.Output
		if owed {
			w.Run("run", "report", killed.ID).Want(0, "proctor run teardown")
			said = append(said, w.Run("run", "teardown", killed.ID).Want(0))
		}
		w.wantNothingLeft(said...)
		if len(again) > 0 {
			runSuite(t, w.User, 0, strings.Join(again, "=passed ")+"=passed", "--failed", "--env", "API")
		}
		return killed.Status == store.Interrupted
	})
}
