// Package judgetest scores a model as the judge, on cases whose correct ruling is known.
package judgetest

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/proctor-qa/proctor/internal/cost"
	"github.com/proctor-qa/proctor/internal/llm"
	"github.com/proctor-qa/proctor/internal/provider"
	"github.com/proctor-qa/proctor/judge"
	"github.com/proctor-qa/proctor/store"
)

// Outcome compares a ruling with the truth.
type Outcome string

// The outcomes.
const (
	Right        Outcome = "right"
	FalsePass    Outcome = "false_pass"
	FalseFailure Outcome = "false_failure"
	// Unverified means that the output was enough to decide the case, but the ruling was not_shown.
	Unverified Outcome = "unverified"
	// WrongFindings means that the ruling was right, but a bug was filed twice, missed, or blamed on the product wrongly.
	WrongFindings Outcome = "wrong_findings"
	// NoVerdict means that the reply was invalid or cut off.
	NoVerdict Outcome = "no_verdict"
)

// Words returns the outcome as words for a person to read.
func (o Outcome) Words() string { return strings.ReplaceAll(string(o), "_", " ") }

// Score counts outcomes.
type Score struct {
	Right         int `json:"right"`
	FalsePasses   int `json:"false_passes"`
	FalseFailures int `json:"false_failures"`
	Unverified    int `json:"unverified"`
	WrongFindings int `json:"wrong_findings"`
	NoVerdict     int `json:"no_verdict"`
}

// CaseResult is the result of one case. Unchecked scores the judge's first answer as it was given. Checked scores it
// after its quotes were checked, as in a run.
type CaseResult struct {
	Name      string       `json:"name"`
	Kind      string       `json:"kind"`
	Truth     store.Ruling `json:"truth"`
	Checked   Outcome      `json:"with_quote_check"`
	Unchecked Outcome      `json:"without_quote_check"`
	Reason    string       `json:"reason"`
	// Mistakes say why the judge was asked a second time.
	Mistakes []string `json:"mistakes,omitempty"`
}

// Report is the result of testing a judge.
type Report struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	// Planned is how many cases were to be run. Stopped says why some were not.
	Planned   int          `json:"planned"`
	Stopped   string       `json:"stopped,omitempty"`
	Checked   Score        `json:"with_quote_check"`
	Unchecked Score        `json:"without_quote_check"`
	Usage     cost.Usage   `json:"usage"`
	Cases     []CaseResult `json:"cases"`
}

// Run has the judge rule on each case, as it would on a step of a run. It stops early when ctx ends or the model
// cannot be asked.
func Run(ctx context.Context, m llm.Model, cases []Case, progress func(string)) Report {
	report := Report{Provider: m.Info().Provider, Model: m.Info().Name, Planned: len(cases), Cases: []CaseResult{}}
	for i, c := range cases {
		verdict, err := judge.Decide(ctx, m, c.forJudge(progress))
		report.Usage = report.Usage.Plus(verdict.Usage)
		h := CaseResult{Name: c.Name, Kind: c.Kind, Truth: c.Truth}
		switch {
		case err == nil:
			criterion := verdict.Criteria[0]
			h.Checked = c.outcome(criterion.Result, verdict.Bugs)
			h.Unchecked = c.outcome(verdict.Unchecked[0], verdict.Bugs)
			h.Reason = criterion.Reason
			h.Mistakes = verdict.Mistakes
		case ctx.Err() != nil:
			report.Stopped = "it was interrupted"
			return report
		case errors.Is(err, provider.ErrCutOff), errors.As(err, new(*llm.InvalidReplyError)):
			h.Checked = NoVerdict
			h.Unchecked = NoVerdict
			h.Reason = err.Error()
		default:
			report.Stopped = err.Error()
			return report
		}
		report.Cases = append(report.Cases, h)
		report.Checked.add(h.Checked)
		report.Unchecked.add(h.Unchecked)
		progress(fmt.Sprintf("%d of %d, %s: %s", i+1, len(cases), c.Name, h.Checked.Words()))
	}
	return report
}

func (c Case) outcome(ruling store.Ruling, bugs []store.Finding) Outcome {
	switch ruling {
	case c.Truth:
		if !c.expects(bugs) {
			return WrongFindings
		}
		return Right
	case store.Met:
		return FalsePass
	case store.NotMet:
		return FalseFailure
	default:
		return Unverified
	}
}

func (s *Score) add(o Outcome) {
	switch o {
	case Right:
		s.Right++
	case FalsePass:
		s.FalsePasses++
	case FalseFailure:
		s.FalseFailures++
	case Unverified:
		s.Unverified++
	case WrongFindings:
		s.WrongFindings++
	case NoVerdict:
		s.NoVerdict++
	}
}

// CountWithTruth counts the completed cases whose correct ruling is the given one.
func (r Report) CountWithTruth(ruling store.Ruling) int {
	count := 0
	for _, h := range r.Cases {
		if h.Truth == ruling {
			count++
		}
	}
	return count
}
