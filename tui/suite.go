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

// suiteScreen lists a suite's flows with their last results in one environment. Merely showing it writes nothing
// to the store.
type suiteScreen struct {
	listDetail
	search
	ui  *appModel
	dir string
	// wantedEnvironment is empty for the default.
	wantedEnvironment string
	suiteState
	// readsStarted numbers the reads, and lastApplied is the latest whose result has been applied, so that an
	// older one can be dropped.
	readsStarted, lastApplied int

	shown []suiteFlow
	// marked holds the names of the flows that r runs.
	marked  map[string]bool
	history flowHistory
}

// suiteState is a suite as it was last read. It is replaced, never changed, so commands may read it.
type suiteState struct {
	suite *suite.Suite
	// loadErr says why the suite cannot be read.
	loadErr     error
	environment string
	flows       []suiteFlow
	// ignoredFiles are the files in the folder that are not run, because of their names.
	ignoredFiles []string
	// longestName is the width, in columns, of the longest flow name.
	longestName int
	// project holds the suite's history. It is zero before the first run.
	project store.Project
	// latest is the suite's run that is going, or else its last one.
	latest store.Run
}

type suiteFlow struct {
	suite.LoadedFlow
	// version shows whether the suite's file, the flow's file or its plan has changed. It is zero until they have
	// been read.
	version                     [3]fileVersion
	loadErr                     error
	pinnedCriteria, allCriteria int
	last                        store.Run
}

type fileVersion struct{ size, changed int64 }

func versionOf(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{size: -1}
	}
	return fileVersion{info.Size(), info.ModTime().UnixNano()}
}

// isFullyPinned reports whether checks alone decide the flow, so that it needs no model.
func (f suiteFlow) isFullyPinned() bool { return f.Saved && f.pinnedCriteria == f.allCriteria }

func (f suiteFlow) needsAttention() bool {
	return f.loadErr != nil || f.PlanChanged ||
		!slices.Contains([]store.Status{store.Passed, store.Running, statusNeverRun}, f.status())
}

// flowHistory is the history of the selected flow.
type flowHistory struct {
	series store.Series
	runs   []store.Run
	// lastFailure is the newest of those runs that did not pass cleanly, if any.
	lastFailure store.Result
}

func newSuiteScreen(ui *appModel, dir, environment string) *suiteScreen {
	return &suiteScreen{
		listDetail: listDetail{panes: panes{wideList: true}}, ui: ui,
		dir: dir, wantedEnvironment: environment, marked: map[string]bool{},
	}
}

// load shows the flows' names and results first, since reading hundreds of files takes longer than a frame may.
func (s *suiteScreen) load() tea.Cmd {
	if s.lastApplied > 0 {
		return fetch(s.ui, s.loader(true), s.apply)
	}
	return fetch(s.ui, s.loader(false), func(u suiteUpdate) tea.Cmd { return tea.Batch(s.apply(u), s.load()) })
}

func (s *suiteScreen) poll() tea.Cmd { return poll(s.ui, s.loader(true), s.apply) }

func (s *suiteScreen) pollInterval() time.Duration {
	if s.latest.Status == store.Running {
		return listPollInterval
	}
	return 2 * listPollInterval
}

type suiteUpdate struct {
	suiteState
	sequence int
}

func (s *suiteScreen) loader(withFiles bool) func() (suiteUpdate, error) {
	s.readsStarted++
	db := s.ui.app.Store
	dir := s.dir
	wanted := s.wantedEnvironment
	before := s.flows
	sequence := s.readsStarted
	return func() (suiteUpdate, error) {
		state := listSuite(dir, wanted)
		if withFiles && state.loadErr == nil {
			state.readFiles(before)
		}
		err := state.readResults(db, dir)
		return suiteUpdate{state, sequence}, err
	}
}

func listSuite(dir, environment string) (state suiteState) {
	state.suite, state.loadErr = suite.Load(dir)
	if state.loadErr != nil {
		return state
	}
	// If the environment has been removed from the file, the default is used.
	chosen, _ := state.suite.Environment(environment)
	first, _ := state.suite.Environment("")
	state.environment = cmp.Or(chosen, first)
	var entries []suite.Entry
	entries, state.ignoredFiles, state.loadErr = state.suite.Entries()
	if state.loadErr != nil {
		return state
	}
	state.flows = make([]suiteFlow, len(entries))
	for i, e := range entries {
		state.flows[i].Entry = e
		state.longestName = max(state.longestName, textWidth(e.Name))
	}
	return state
}

// readFiles reads the flows whose files have changed since before was read.
func (state *suiteState) readFiles(before []suiteFlow) {
	settings := versionOf(state.suite.File)
	for i := range state.flows {
		f := &state.flows[i]
		f.version = [3]fileVersion{settings, versionOf(f.Path), versionOf(f.Plan)}
		at, had := slices.BinarySearchFunc(before, f.Name, func(f suiteFlow, name string) int {
			return cmp.Compare(f.Name, name)
		})
		if had && before[at].version == f.version && before[at].Entry == f.Entry {
			*f = before[at]
			continue
		}
		f.LoadedFlow, f.loadErr = state.suite.Read(f.Entry)
		for _, step := range f.Flow.AllSteps() {
			// A step of checks alone counts as one criterion.
			criteria := max(len(step.AllCriteria()), 1)
			f.allCriteria += criteria
			f.pinnedCriteria += criteria - len(step.Uncovered())
		}
	}
}

func (state *suiteState) readResults(db *store.Store, dir string) error {
	projects, err := db.Projects()
	at := slices.IndexFunc(projects, func(p store.Project) bool { return p.Suite && p.Origin == dir })
	var last map[string]store.Run
	if at >= 0 {
		state.project = projects[at]
		names := make([]string, len(state.flows))
		for i, f := range state.flows {
			names[i] = f.Name
		}
		runs, runsErr := db.Runs(store.RunFilter{ProjectID: state.project.ID, Kind: store.KindSuite, Limit: 5 * recentRuns})
		runs = slices.DeleteFunc(runs, func(r store.Run) bool { return r.Where() != state.environment })
		state.latest = projectSummary{runs: runs}.currentRun()
		last, err = db.LastRuns(state.project.ID, state.environment, names)
		err = cmp.Or(err, runsErr)
	}
	for i := range state.flows {
		state.flows[i].last = last[state.flows[i].Name]
	}
	return err
}

func (s *suiteScreen) apply(u suiteUpdate) tea.Cmd {
	if u.sequence < s.lastApplied {
		return nil
	}
	s.suiteState = u.suiteState
	s.lastApplied = u.sequence
	return s.filter()
}

func (s *suiteScreen) filter() tea.Cmd {
	selected := s.selected().Name
	s.shown = s.flows
	if s.currentQuery() != "" {
		s.shown = flowsWhere(s.flows, func(f suiteFlow) bool {
			return s.matchesQuery(append([]string{
				f.Name, f.Flow.Goal, f.resultLabel().String(), f.pinnedLabel().String(), f.warning().String(),
			}, f.hashTags()...)...)
		})
	}
	if i := slices.IndexFunc(s.shown, func(f suiteFlow) bool { return f.Name == selected }); i >= 0 {
		s.items.cursor = i
	}
	s.items.setCount(len(s.shown))
	return s.readHistory()
}

func flowsWhere(flows []suiteFlow, wanted func(suiteFlow) bool) (kept []suiteFlow) {
	for _, f := range flows {
		if wanted(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (s *suiteScreen) handleInput(msg tea.Msg) tea.Cmd {
	return tea.Batch(s.search.handleInput(msg), s.filter())
}

func (s *suiteScreen) selected() suiteFlow {
	if len(s.shown) == 0 {
		return suiteFlow{}
	}
	return s.shown[s.items.cursor]
}

func (s *suiteScreen) series() store.Series {
	return store.Series{ProjectID: s.project.ID, Flow: s.selected().Name, Environment: s.environment}
}

// readHistory reads the selected flow's history. Keys do not wait for it, so that moving through the list stays
// quick.
func (s *suiteScreen) readHistory() tea.Cmd {
	db := s.ui.app.Store
	series := s.series()
	last := s.selected().last
	if had := s.history.runs; last.ID == "" ||
		s.history.series == series && len(had) > 0 && had[0].ID == last.ID && had[0].Status == last.Status {
		return nil
	}
	return func() tea.Msg {
		history := flowHistory{series: series}
		var err error
		history.runs, err = db.History(series, recentRuns)
		isFailure := func(r store.Run) bool {
			return r.Status != store.Running && (r.Status != store.Passed || r.KnownFailures > 0)
		}
		if i := slices.IndexFunc(history.runs, isFailure); i >= 0 {
			history.lastFailure, err = db.Result(history.runs[i].ID)
		}
		return resultMsg(noCmd(func() {
			if err != nil {
				s.ui.showWarning(err.Error())
			} else if series == s.series() {
				s.history = history
			}
		}))
	}
}
