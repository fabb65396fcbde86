package tui

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/runner"
	"github.com/proctor-qa/proctor/internal/text"
	"github.com/proctor-qa/proctor/store"
)

type look struct {
	symbol string
	tone   tone
}

// Each status has a symbol of its own, so that none rests on colour.
var statusLooks = map[store.Status]look{
	store.Pending: {"·", dim}, store.Running: {"●", code}, store.Passed: {"✓", good}, store.Failed: {"✗", bad},
	store.Blocked: {"!", caution}, store.Unverified: {"?", caution}, store.Skipped: {"–", dim}, store.Cancelled: {"■", caution},
	store.Incomplete: {"?", caution}, store.Interrupted: {"!", caution},
	flaky: {"~", caution}, known: {"○", caution}, partlyRun: {"–", caution}, neverRun: {"·", dim}, waitingFlow: {"·", dim}, flowNotRun: {"–", dim},
}

var rulingLooks = map[store.Ruling]look{store.Met: {"✓", good}, store.NotMet: {"✗", bad}, store.NotShown: {"?", caution}}

var severityTones = map[store.Severity]tone{
	store.Critical: alarm, store.High: bad, store.Error: bad, store.Medium: caution, store.Warning: caution, store.Low: dim,
}

func statusSymbol(status store.Status) line {
	l := statusLooks[status]
	return l.tone.of(cmp.Or(l.symbol, "?"))
}

func statusWord(status store.Status) line {
	return join(statusSymbol(status), statusLooks[status].tone.of(" "+string(status)))
}

func severityWord(severity store.Severity) line {
	return severityTones[severity].of(string(severity))
}

// problemTags say how a problem stands: new, still there, fixed and so on.
func problemTags(problem []store.Finding) []line {
	f := problem[0]
	standing := dim.of("still there")
	switch {
	case f.Status == store.FindingFixed:
		standing = good.of("fixed")
	case f.Status == store.FindingIgnored && f.Flow != "":
		standing = caution.of("known")
	case f.Status == store.FindingIgnored:
		standing = dim.of("ignored")
	case f.Status == store.FindingFixQueued:
		standing = code.of("fix queued")
	case store.IsNew(problem):
		standing = accent.of("new")
	}
	return []line{
		severityWord(f.Severity), standing, when(f.Blocking, bad.of("blocking")), when(f.Unconfirmed, caution.of("unconfirmed")),
		when(len(problem) > 1 && f.Flow == "", dim.of(text.Count(len(problem), "page"))),
	}
}

// when is l if the condition holds, and otherwise nothing.
func when(condition bool, l line) line {
	if condition {
		return l
	}
	return nil
}

func clock(d time.Duration) string {
	seconds := int(max(d, 0).Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// elapsed is empty for what has not begun, and counts on for what is running.
func elapsed(status store.Status, started, ended time.Time) string {
	if status == store.Running {
		ended = time.Now()
	}
	if started.IsZero() || ended.IsZero() {
		return ""
	}
	if took := ended.Sub(started); took < time.Second && status != store.Running {
		return text.Duration(took)
	}
	return clock(ended.Sub(started))
}

// moment is not "3 minutes ago", which would have to be redrawn on an idle screen.
func moment(t time.Time) string {
	t, now := t.Local(), time.Now()
	switch {
	case t.Year() != now.Year():
		return t.Format("2006-01-02")
	case t.YearDay() != now.YearDay():
		return t.Format("Jan 2 15:04")
	}
	return t.Format("15:04")
}

// spending is empty if no model was called.
func spending(u cost.Usage) string {
	if u == (cost.Usage{}) {
		return ""
	}
	return fmt.Sprintf("%s · %s in, %s out", u.Money(), tokens(u.InputTokens), tokens(u.OutputTokens))
}

func tokens(n int) string {
	if n < 1000 {
		return text.Count(n, "token")
	}
	return fmt.Sprintf("%.1fk tokens", float64(n)/1000)
}

func shortID(id string) string { return id[:min(len(id), 6)] }

// runName is "run 7f3a21", or "site check 7f3a21".
func runName(run store.Run) string {
	names := map[store.Kind]string{store.KindFlow: "run", store.KindSite: "site check", store.KindSuite: "suite run"}
	return cmp.Or(names[run.Kind], string(run.Kind)) + " " + shortID(run.ID)
}

// problemNoun is what a run of this kind finds.
func problemNoun(kind store.Kind) string {
	if kind == store.KindSite {
		return "problem"
	}
	return "bug"
}

// sentence capitalises a message, unless it starts with a path or a name that would be changed by it.
func sentence(message string) string {
	first, _, _ := strings.Cut(message, " ")
	if first == "" || strings.ContainsFunc(first, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLower(r) }) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// writeRunFacts says what a run was made of and what it cost.
func writeRunFacts(s *sheet, run store.Run) {
	s.fact("started", joinWith(" · ", plain.of(run.Started.Local().Format("2006-01-02 15:04:05")),
		when(run.Scheduled, plain.of("scheduled")), when(run.Partial, plain.of("partial"))).String())
	s.fact("file", run.File)
	if run.Environment != "" {
		s.fact("on", run.Where())
	}
	s.fact("with", strings.Join(text.Few(run.Tested, 5), " "))
	if run.SuiteRun != "" {
		s.fact("part of", fmt.Sprintf("suite run %s, as attempt %d", shortID(run.SuiteRun), run.Attempt))
	}
	if run.ResumedFrom != "" {
		s.fact("resumes", "run "+shortID(run.ResumedFrom))
	}
	if run.TeardownOf != "" {
		s.fact("teardown", "of run "+shortID(run.TeardownOf))
	}
	if run.TornDownBy != "" {
		s.fact("teardown", "done later, by run "+shortID(run.TornDownBy))
	}
	s.fact("outcome", joinWith(" · ", plain.of(run.Outcome), plain.of(run.ReasonCode)).String())
	s.fact("coder", joinWith(" · ", plain.of(run.Coder), plain.of(spending(run.CoderUsage))).String())
	s.fact("model", joinWith(" · ", plain.of(run.Model), plain.of(spending(run.SupervisorUsage))).String())
	if run.Usage.ModelCalls > 0 {
		s.fact("cost", strings.TrimPrefix(run.Usage.Money(), "cost ")+" for "+text.Count(run.Usage.ModelCalls, "model call"))
	} else if run.Status != store.Running {
		s.fact("cost", "no model call")
	}
	asked := run.Asked
	together := "step"
	if run.Kind == store.KindSuite {
		together = "flow"
	}
	s.fact("limits", joinWith(" · ", when(asked.Retries > 0, plain.of(text.Count(asked.Retries+1, "attempt"))), when(asked.MaxCost > 0, plain.of(fmt.Sprintf("$%g", asked.MaxCost))),
		when(asked.Timeout() > 0, plain.of(asked.Timeout().String())),
		when(asked.Jobs > 0 && asked.Jobs != runner.DefaultJobs, plain.of(text.Count(asked.Jobs, together)+" at once"))).String())
	s.fact("sandbox", run.Sandbox)
	for _, commit := range run.Commits {
		s.fact("tested", commit.Repo+" "+commit.Hash[:min(len(commit.Hash), 10)]+when(commit.Dirty, plain.of(" with local changes")).String())
	}
}
