package tui

import (
	"cmp"
	"os"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/proctor-qa/proctor/internal/suite"
	"github.com/proctor-qa/proctor/store"
)

// suiteScreen lists a suite's flows with their last results in one environment. It only reads, until a key says otherwise.
type suiteScreen struct {
	browser
	search
	ui  *shell
	dir string
	// wantedEnvironment is empty for the default.
	wantedEnvironment string
	suiteState
	// reads counts those begun, and applied is the latest that has come back.
	reads, applied int

	shown []suiteFlow
	// marked holds the names of the flows that r runs.
	marked map[string]bool
	past   flowPast
}

// suiteState is a suite as it was last read. It is replaced, never changed, so commands may read it.
type suiteState struct {
	suite *suite.Suite
	// broken says why the suite cannot be read.
	broken      error
	environment string
	flows       []suiteFlow
	strays      []string
	// longestName is in columns.
	longestName int
	// stored holds the suite's history, and latest is its run that is going, or else the last. Both are zero before the first run.
	stored store.Project
	latest store.Run
}

type suiteFlow struct {
	suite.Loaded
	// version tells whether its files have changed. It is zero until they have been read.
	version     [3]fileVersion
	broken      error
	pinned, all int
	last        store.Run
}

type fileVersion struct{ size, changed int64 }

func versionOf(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{size: -1}
	}
	return fileVersion{info.Size(), info.ModTime().UnixNano()}
}

// free reports whether checks alone decide the flow.
func (f suiteFlow) free() bool { return f.Saved && f.pinned == f.all }

func (f suiteFlow) troubled() bool {
	return f.broken != nil || f.PlanChanged || !slices.Contains([]store.Status{store.Passed, store.Running, neverRun}, f.status())
}

// flowPast is the history of the selected flow.
type flowPast struct {
	series store.Series
	runs   []store.Run
	// trouble is the newest of them that did not pass cleanly, if any.
	trouble store.Result
}

func newSuiteScreen(ui *shell, dir, environment string) *suiteScreen {
	return &suiteScreen{browser: browser{panes: panes{wideList: true}}, ui: ui, dir: dir, wantedEnvironment: environment, marked: map[string]bool{}}
}

// load shows the flows' names and results first, since reading hundreds of files takes longer than a frame may.
func (s *suiteScreen) load() tea.Cmd {
	if s.applied > 0 {
		return fetch(s.ui, s.reader(true), s.apply)
	}
	return fetch(s.ui, s.reader(false), func(u suiteUpdate) tea.Cmd { return tea.Batch(s.apply(u), s.load()) })
}

func (s *suiteScreen) watch() tea.Cmd { return poll(s.ui, s.reader(true), s.apply) }

func (s *suiteScreen) interval() time.Duration {
	if s.latest.Status == store.Running {
		return calmInterval
	}
	return 2 * calmInterval
}

type suiteUpdate struct {
	suiteState
	serial int
}

func (s *suiteScreen) reader(withFiles bool) func() (suiteUpdate, error) {
	s.reads++
	db, dir, wanted, before, serial := s.ui.app.Store, s.dir, s.wantedEnvironment, s.flows, s.reads
	return func() (suiteUpdate, error) {
		state := listSuite(dir, wanted)
		if withFiles && state.broken == nil {
			state.readFiles(before)
		}
		err := state.readResults(db, dir)
		return suiteUpdate{state, serial}, err
	}
}

func listSuite(dir, environment string) (state suiteState) {
	if state.suite, state.broken = suite.Load(dir); state.broken != nil {
		return state
	}
	// An environment that has been taken out of the file gives way to the default.
	chosen, _ := state.suite.Environment(environment)
	first, _ := state.suite.Environment("")
	state.environment = cmp.Or(chosen, first)
	var entries []suite.Entry
	if entries, state.strays, state.broken = state.suite.Entries(); state.broken != nil {
		return state
	}
	state.flows = make([]suiteFlow, len(entries))
	for i, e := range entries {
		state.flows[i].Entry, state.longestName = e, max(state.longestName, textWidth(e.Name))
	}
	return state
}

// readFiles reads the flows whose files have changed since before was read.
func (state *suiteState) readFiles(before []suiteFlow) {
	settings := versionOf(state.suite.File)
	for i := range state.flows {
		f := &state.flows[i]
		f.version = [3]fileVersion{settings, versionOf(f.Path), versionOf(f.Plan)}
		if at, had := slices.BinarySearchFunc(before, f.Name, func(f suiteFlow, name string) int { return cmp.Compare(f.Name, name) }); had && before[at].version == f.version && before[at].Entry == f.Entry {
			*f = before[at]
			continue
		}
		f.Loaded, f.broken = state.suite.Read(f.Entry)
		for _, step := range f.Flow.AllSteps() {
			// A step of checks alone counts as one criterion.
			criteria := max(len(step.AllCriteria()), 1)
			f.all, f.pinned = f.all+criteria, f.pinned+criteria-len(step.Uncovered())
		}
	}
}

func (state *suiteState) readResults(db *store.Store, dir string) error {
	projects, err := db.Projects()
	at := slices.IndexFunc(projects, func(p store.Project) bool { return p.Suite && p.Origin == dir })
	var last map[string]store.Run
	if at >= 0 {
		state.stored = projects[at]
		names := make([]string, len(state.flows))
		for i, f := range state.flows {
			names[i] = f.Name
		}
		runs, runsErr := db.Runs(store.RunFilter{ProjectID: state.stored.ID, Kind: store.KindSuite, Limit: 5 * recentRuns})
		state.latest = projectCard{runs: slices.DeleteFunc(runs, func(r store.Run) bool { return r.Where() != state.environment })}.current()
		last, err = db.LastRuns(state.stored.ID, state.environment, names)
		err = cmp.Or(err, runsErr)
	}
	for i := range state.flows {
		state.flows[i].last = last[state.flows[i].Name]
	}
	return err
}

func (s *suiteScreen) apply(u suiteUpdate) tea.Cmd {
	if u.serial < s.applied {
		return nil
	}
	s.suiteState, s.applied = u.suiteState, u.serial
	return s.filter()
}

func (s *suiteScreen) filter() tea.Cmd {
	selected := s.selected().Name
	s.shown = s.flows
	if s.current() != "" {
		s.shown = flowsWhere(s.flows, func(f suiteFlow) bool {
			return s.admits(append([]string{f.Name, f.Flow.Goal, f.result().String(), f.pinning().String(), f.warning().String()}, f.hashTags()...)...)
		})
	}
	if i := slices.IndexFunc(s.shown, func(f suiteFlow) bool { return f.Name == selected }); i >= 0 {
		s.items.cursor = i
	}
	s.items.setCount(len(s.shown))
	return s.readPast()
}

func flowsWhere(flows []suiteFlow, wanted func(suiteFlow) bool) (kept []suiteFlow) {
	for _, f := range flows {
		if wanted(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (s *suiteScreen) typed(msg tea.Msg) tea.Cmd { return tea.Batch(s.search.typed(msg), s.filter()) }

func (s *suiteScreen) selected() suiteFlow {
	if len(s.shown) == 0 {
		return suiteFlow{}
	}
	return s.shown[s.items.cursor]
}

func (s *suiteScreen) series() store.Series {
	return store.Series{ProjectID: s.stored.ID, Flow: s.selected().Name, Environment: s.environment}
}

// readPast does not hold up the keys, so that moving through the list stays quick.
func (s *suiteScreen) readPast() tea.Cmd {
	db, series, last := s.ui.app.Store, s.series(), s.selected().last
	if had := s.past.runs; last.ID == "" || s.past.series == series && len(had) > 0 && had[0].ID == last.ID && had[0].Status == last.Status {
		return nil
	}
	return func() tea.Msg {
		past := flowPast{series: series}
		var err error
		past.runs, err = db.History(series, recentRuns)
		if i := slices.IndexFunc(past.runs, func(r store.Run) bool {
			return r.Status != store.Running && (r.Status != store.Passed || r.KnownFailures > 0)
		}); i >= 0 {
			past.trouble, err = db.Result(past.runs[i].ID)
		}
		return outcome(act(func() {
			if err != nil {
				s.ui.warn(err.Error())
			} else if series == s.series() {
				s.past = past
			}
		}))
	}
}
