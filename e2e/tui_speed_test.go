package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/proctor-qa/proctor/internal/proctortest"
	"github.com/proctor-qa/proctor/internal/termtest"
	"github.com/proctor-qa/proctor/store"
)

var silentTerminal = termtest.Options{Width: 120, Height: 40, Silent: true}

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func percentile(times []time.Duration, p int) float64 {
	slices.Sort(times)
	return float64(times[(len(times)-1)*p/100]) / float64(time.Millisecond)
}

// BenchmarkTUIFirstFrame is the time from starting the process to Home with its projects on show.
func BenchmarkTUIFirstFrame(b *testing.B) {
	u := proctortest.New(b)
	for i := range 1000 {
		p := store.Project{ID: fmt.Sprint("p", i%20), Name: fmt.Sprint("project ", i%20)}
		if i < 20 {
			must(b, u.Store().SaveProject(p))
		}
		run := store.Run{
			ID: store.NewID(), Kind: store.KindFlow, ProjectID: p.ID,
			ProjectName: p.Name, Status: store.Passed, Started: time.Now(),
		}
		recorder, err := u.Store().
			Begin(run, []store.Step{{ID: "a", Number: 1, Visit: 1, Title: "A step", Status: store.Passed}}, store.Detail{})
		must(b, err)
		must(b, recorder.Finish(run, store.Detail{}))
		recorder.Close()
	}
	proctortest.Binary(b)
	var times []time.Duration
	for b.Loop() {
		start := time.Now()
		term := termtest.Start(b, u.Command(), silentTerminal).See("Recent runs")
		times = append(times, time.Since(start))
		term.Press("q").Wait()
	}
	b.ReportMetric(percentile(times, 50), "median-ms")
	b.ReportMetric(percentile(times, 100), "worst-ms")
}

// BenchmarkTUISuiteFirstFrame is the time from starting the process to a suite of 500 flows with their last
// results, and then to the frame that has what their files say.
func BenchmarkTUISuiteFirstFrame(b *testing.B) {
	u := proctortest.New(b)
	u.Write("qa/proctor.yaml", "name: shop\n")
	for i := range 500 {
		source := fmt.Sprintf("goal: The goal of flow %d\ntags: [smoke]\nsteps:\n", i)
		for step := range 5 {
			source += fmt.Sprintf(
				"  - title: Step %d\n    criteria: [It says ok]\n    checks:\n      - run: echo ok\n        expect: [{contains: ok, covers: [1]}]\n",
				step,
			)
		}
		u.Write(fmt.Sprintf("qa/part-%d/flow-%03d.flow.yaml", i%10, i), source)
	}
	u.Commit()
	u.Run("test").Want(0, "500 passed")
	var first, whole []time.Duration
	for b.Loop() {
		start := time.Now()
		term := termtest.Start(b, u.Command(), silentTerminal).See("part-0/flow-000", "500 passed")
		first = append(first, time.Since(start))
		term.See("The goal of flow 0")
		whole = append(whole, time.Since(start))
		term.Press("q").Wait()
	}
	b.ReportMetric(percentile(first, 50), "median-ms")
	b.ReportMetric(percentile(first, 100), "worst-ms")
	b.ReportMetric(percentile(whole, 50), "files-median-ms")
}

// liveRun is a run whose transcript the benchmark writes.
type liveRun struct {
	*store.Recorder
	b      *testing.B
	id     string
	lines  int
	random *rand.Rand
}

func beginLiveRun(b *testing.B, u *proctortest.User) *liveRun {
	run := store.Run{
		ID: store.NewID(), Kind: store.KindFlow, ProjectName: "shop", Status: store.Running, Started: time.Now(),
	}
	recorder, err := u.Store().
		Begin(run, []store.Step{{ID: "a", Number: 1, Visit: 1, Title: "Stream", Status: store.Running, Started: run.Started}},
			store.Detail{})
	must(b, err)
	b.Cleanup(recorder.Close)
	return &liveRun{Recorder: recorder, b: b, id: run.ID, random: rand.New(rand.NewPCG(1, 2))}
}

// say adds one event of one line, the costliest shape for the index. Random letters leave a redraw nothing to reuse.
func (r *liveRun) say() {
	letters := make([]byte, 52)
	for i := range letters {
		letters[i] = byte('a' + r.random.IntN(26))
	}
	r.lines++
	if err := r.Append(store.Event{
		Time: time.Now(), Kind: store.EventText, Step: 1, Visit: 1, Text: fmt.Sprintf("line %07d %s", r.lines, letters),
	}); err != nil {
		r.b.Error(err)
	}
}

func (r *liveRun) stream(perSecond int) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	writer.Go(func() {
		const batches = 20
		for ticks := time.Tick(time.Second / batches); ctx.Err() == nil; <-ticks {
			for range perSecond / batches {
				r.say()
			}
		}
	})
	return func() { cancel(); writer.Wait() }
}

// BenchmarkTUIKeyToFrame is the time from writing a key to seeing its effect, in a
// transcript of a million lines that grows by a thousand a second. It needs /proc.
func BenchmarkTUIKeyToFrame(b *testing.B) {
	const million = 1_000_000
	u := proctortest.New(b)
	run := beginLiveRun(b, u)
	for range million {
		run.say()
	}
	term := termtest.Start(b, u.Command("run", "follow", run.id), silentTerminal).See("line 1000000")
	term.Press("tab").See("▌line 1000000").Press("k").See("▌line 0999999")
	defer run.stream(1000)()
	var times []time.Duration
	for at := million - 2; b.Loop(); at-- {
		// Keys come at no fixed point of the renderer's cycle.
		time.Sleep(20*time.Millisecond + rand.N(10*time.Millisecond))
		start := time.Now()
		term.Press("k").See(fmt.Sprintf("▌line %07d", at))
		times = append(times, time.Since(start))
	}
	b.ReportMetric(percentile(times, 50), "median-ms")
	b.ReportMetric(percentile(times, 99), "p99-ms")
	reportPeakMemory(b, term)
}

func reportPeakMemory(b *testing.B, term *termtest.Terminal) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", term.Process().Pid))
	must(b, err)
	var peakKB float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, err = fmt.Sscan(peak, &peakKB)
	must(b, err)
	b.ReportMetric(peakKB*1024/1e6, "peak-MB")
}

// BenchmarkTUILargeCall is the memory taken by one call with a million lines of output: it
// is opened and folded, searched, and laid out at another width. It needs /proc.
func BenchmarkTUILargeCall(b *testing.B) {
	u := proctortest.New(b)
	run := beginLiveRun(b, u)
	var output strings.Builder
	for i := range 1_000_000 {
		fmt.Fprintf(&output, "%06d\n", i)
	}
	must(b, run.Append(store.Event{Kind: store.EventCall, Step: 1, Visit: 1, Call: 1, Tool: store.ShellTool, Text: "seq"}))
	must(b, run.Append(store.Event{Kind: store.EventResult, Step: 1, Visit: 1, Call: 1, Text: output.String()}))
	term := termtest.Start(b, u.Command("run", "follow", run.id), silentTerminal).See("+999998 lines").Press("tab")
	for b.Loop() {
		term.Press("enter", "G").See("│ 999999").Press("z").Lose("Steps").Press("z", "tab").See("Steps")
		term.Press("g", "/").Type("500000").Press("enter").See("▌  │ 500000").Press("enter", "G").See("+999998 lines")
	}
	reportPeakMemory(b, term)
}

// BenchmarkTUIBytes is what the terminal is sent each second.
func BenchmarkTUIBytes(b *testing.B) {
	measure := func(b *testing.B, term *termtest.Terminal) {
		time.Sleep(2 * time.Second)
		before := len(term.Output())
		for b.Loop() {
			time.Sleep(time.Second)
		}
		b.ReportMetric(float64(len(term.Output())-before)/b.Elapsed().Seconds(), "bytes/s")
	}
	for name, keys := range map[string][]string{"idle on Home": nil, "idle on a run": {"l"}, "idle in a form": {"e"}} {
		b.Run(name, func(b *testing.B) {
			u := newTester(b)
			withFlow(u, pinnedShop)
			runShop(u, 1)
			measure(b, termtest.Start(b, u.Command(), silentTerminal).See("Projects").Press(keys...))
		})
	}
	b.Run("20 lines a second", func(b *testing.B) {
		u := proctortest.New(b)
		run := beginLiveRun(b, u)
		defer run.stream(20)()
		measure(b, termtest.Start(b, u.Command("run", "follow", run.id), silentTerminal).See("line 0000040"))
	})
}
