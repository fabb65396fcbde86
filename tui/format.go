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

// indicator is the symbol and the style in which a status is shown.
type indicator struct {
	symbol string
	style  style
}

// statusIndicators pairs each status with a symbol, so that no status is shown by colour alone.
var statusIndicators = map[store.Status]indicator{
	store.Pending: {"·", dim}, store.Running: {"●", code}, store.Passed: {"✓", good}, store.Failed: {"✗", bad},
	store.Blocked: {"!", caution}, store.Unverified: {"?", caution},
	store.Skipped: {"–", dim}, store.Cancelled: {"■", caution},
	store.Incomplete: {"?", caution}, store.Interrupted: {"!", caution},
	statusFlaky: {"~", caution}, statusKnown: {"○", caution}, statusPartlyRun: {"–", caution},
	statusNeverRun: {"·", dim}, statusWaiting: {"·", dim}, statusNotRun: {"–", dim},
}

var rulingIndicators = map[store.Ruling]indicator{
	store.Met: {"✓", good}, store.NotMet: {"✗", bad}, store.NotShown: {"?", caution},
}

var severityStyles = map[store.Severity]style{
	store.Critical: alarm, store.High: bad, store.Error: bad,
	store.Medium: caution, store.Warning: caution, store.Low: dim,
}

func statusSymbol(status store.Status) line {
	l := statusIndicators[status]
	return l.style.of(cmp.Or(l.symbol, "?"))
}

func statusLabel(status store.Status) line {
	return join(statusSymbol(status), statusIndicators[status].style.of(" "+string(status)))
}

func severityLabel(severity store.Severity) line {
	return severityStyles[severity].of(string(severity))
}

// problemTags returns a problem's labels: its severity, whether it is new or fixed, and so on.
func problemTags(problem []store.Finding) []line {
	f := problem[0]
	state := dim.of("still there")
	switch {
	case f.Status == store.FindingFixed:
		state = good.of("fixed")
	case f.Status == store.FindingIgnored && f.Flow != "":
		state = caution.of("known")
	case f.Status == store.FindingIgnored:
		state = dim.of("ignored")
	case f.Status == store.FindingFixQueued:
		state = code.of("fix queued")
	case store.IsNew(problem):
		state = accent.of("new")
	}
	return []line{
		severityLabel(f.Severity), state, showIf(f.Blocking, bad.of("blocking")),
		showIf(f.Unconfirmed, caution.of("unconfirmed")),
		showIf(len(problem) > 1 && f.Flow == "", dim.of(text.Count(len(problem), "page"))),
	}
}

// showIf returns l if the condition holds, and otherwise nothing.
func showIf(condition bool, l line) line {
	if condition {
		return l
	}
	return nil
}

func formatClock(d time.Duration) string {
	seconds := int(max(d, 0).Seconds())
	if seconds >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	}
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// formatElapsed gives a duration, up to now for something that is running. It is empty for something that has not
// begun.
func formatElapsed(status store.Status, started, ended time.Time) string {
	if status == store.Running {
		ended = time.Now()
	}
	if started.IsZero() || ended.IsZero() {
		return ""
	}
	if took := ended.Sub(started); took < time.Second && status != store.Running {
		return text.Duration(took)
	}
	return formatClock(ended.Sub(started))
}

// formatTime gives an absolute time, because "3 minutes ago" would have to be redrawn on an idle screen.
func formatTime(t time.Time) string {
	t, now := t.Local(), time.Now()
	switch {
	case t.Year() != now.Year():
		return t.Format("2006-01-02")
	case t.YearDay() != now.YearDay():
		return t.Format("Jan 2 15:04")
	}
	return t.Format("15:04")
}

// formatUsage gives the cost and the tokens. It is empty if no model was called.
func formatUsage(u cost.Usage) string {
	if u == (cost.Usage{}) {
		return ""
	}
	return fmt.Sprintf("%s · %s in, %s out", u.Money(), formatTokens(u.InputTokens), formatTokens(u.OutputTokens))
}

func formatTokens(n int) string {
	if n < 1000 {
		return text.Count(n, "token")
	}
	return fmt.Sprintf("%.1fk tokens", float64(n)/1000)
}

func shortID(id string) string { return id[:min(len(id), 6)] }

// runName gives a name such as "run 7f3a21" or "site check 7f3a21".
func runName(run store.Run) string {
	names := map[store.Kind]string{store.KindFlow: "run", store.KindSite: "site check", store.KindSuite: "suite run"}
	return cmp.Or(names[run.Kind], string(run.Kind)) + " " + shortID(run.ID)
}

// problemNoun is the word for what a run of this kind finds.
func problemNoun(kind store.Kind) string {
	if kind == store.KindSite {
		return "problem"
	}
	return "bug"
}

// capitalize makes a message's first letter a capital, unless its first word looks like a path or a name.
func capitalize(message string) string {
	first, _, _ := strings.Cut(message, " ")
	if first == "" || strings.ContainsFunc(first, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLower(r)
	}) {
		return message
	}
	return strings.ToUpper(message[:1]) + message[1:]
}

// writeRunDetails lists a run's settings, models and cost.
func writeRunDetails(s *textBuilder, run store.Run) {
	s.keyValue("started", joinWith(" · ", plain.of(run.Started.Local().Format("2006-01-02 15:04:05")),
		showIf(run.Scheduled, plain.of("scheduled")), showIf(run.Partial, plain.of("partial"))).String())
	s.keyValue("file", run.File)
	if run.Environment != "" {
		s.keyValue("on", run.Where())
	}
	s.keyValue("with", strings.Join(text.FirstFew(run.Tested, 5), " "))
	if run.SuiteRun != "" {
		s.keyValue("part of", fmt.Sprintf("suite run %s, as attempt %d", shortID(run.SuiteRun), run.Attempt))
	}
	if run.ResumedFrom != "" {
		s.keyValue("resumes", "run "+shortID(run.ResumedFrom))
	}
	if run.TeardownOf != "" {
		s.keyValue("teardown", "of run "+shortID(run.TeardownOf))
	}
	if run.TornDownBy != "" {
		s.keyValue("teardown", "done later, by run "+shortID(run.TornDownBy))
	}
	s.keyValue("outcome", joinWith(" · ", plain.of(run.Outcome), plain.of(run.ReasonCode)).String())
	s.keyValue("coder", joinWith(" · ", plain.of(run.Coder), plain.of(formatUsage(run.CoderUsage))).String())
	s.keyValue("model", joinWith(" · ", plain.of(run.Model), plain.of(formatUsage(run.SupervisorUsage))).String())
	if run.Usage.ModelCalls > 0 {
		s.keyValue("cost", strings.TrimPrefix(run.Usage.Money(), "cost ")+
			" for "+text.Count(run.Usage.ModelCalls, "model call"))
	} else if run.Status != store.Running {
		s.keyValue("cost", "no model call")
	}
	asked := run.Asked
	together := "step"
	if run.Kind == store.KindSuite {
		together = "flow"
	}
	s.keyValue("limits", joinWith(" · ", showIf(asked.Retries > 0, plain.of(text.Count(asked.Retries+1, "attempt"))),
		showIf(asked.MaxCost > 0, plain.of(fmt.Sprintf("$%g", asked.MaxCost))),
		showIf(asked.Timeout() > 0, plain.of(asked.Timeout().String())),
		showIf(asked.Jobs > 0 && asked.Jobs != runner.DefaultJobs, plain.of(text.Count(asked.Jobs, together)+" at once"))).
		String())
	s.keyValue("sandbox", run.Sandbox)
	for _, commit := range run.Commits {
		s.keyValue("tested", commit.Repo+" "+commit.Hash[:min(len(commit.Hash), 10)]+
			showIf(commit.Dirty, plain.of(" with local changes")).String())
	}
}
